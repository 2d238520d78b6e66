"""Turn one commit into a task, or say why not. The runner's own check decides."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from trice.errors import InputError
from trice.formats.files import validate
from trice.formats.suite import GitSource, Suite, Task, TaskOptions
from trice.grading.checks import Checked, check_task
from trice.locations import cache_dir
from trice.runner.executors.pool import Pool
from trice.runner.options import RunOptions
from trice.runner.plan.planning import resolve
from trice.runner.preparing import unchecked_spec
from trice.suites.mining.history import Commit, History
from trice.suites.mining.prompts import names_to_guess, prompt_from, states_a_task
from trice.suites.mining.recipes import recipes, runnable_tests
from trice.suites.writing import keys_of, suite_data
from trice.workspace.remote import snapshot_git
from trice.workspace.snapshot import open_snapshot

MAX_FILES = 100
_NO_RUNNER = "no test of a known runner changed"
# Such a test passes any number of checks, and then fails a trial when the machine is busy.
_STOPWATCH = r"(perf_counter|process_time|timeit)\(|(time|monotonic)\(\) *- *(start|begin|t0)"
_LACKS_A_PACKAGE = re.compile(
    rb"ModuleNotFoundError|ImportError|fixture '\w+' not found|Unknown config option"
    rb"|Missing required plugins|not found in `markers`|Unknown pytest\.mark"
    rb"|Cannot find (module|package)|Failed to (load|resolve)"
)


@dataclass(frozen=True)
class MineOptions:
    limit: int = 3
    tries: int = 20
    since: datetime | None = None
    visible_tests: bool = False
    setup_cmd: str | None = None
    verify_cmd: str | None = None
    python: str | None = None
    repeats: int = 3
    max_lines: int = 500
    timeout_s: float = 120
    sandbox: str = "auto"
    jobs: int | None = None


class Dropped(Exception):
    def __init__(self, reason: str, detail: str | None = None) -> None:
        self.reason, self.detail = reason, detail


class Candidate:
    """Raises `Dropped` for whatever can be seen without running anything."""

    def __init__(self, history: History, commit: Commit, options: MineOptions) -> None:
        self._history, self._commit, self._options = history, commit, options
        self.was_hindered = False
        """Whether its source or a set-up failed, which may be for want of a network."""
        self.task_id = f"{history.origin.name}-{commit.id[:10]}"
        self.prompt = prompt_from(commit.message)
        if not states_a_task(self.prompt):
            raise Dropped("the message states no task")
        if len(commit.paths) > MAX_FILES:
            raise Dropped("the change is too large", f"{len(commit.paths)} files")
        self.fix, self.tests = (history.patch(commit, p) for p in (commit.fix, commit.tests))
        lines = len(re.findall(rb"^[-+](?!-- |\+\+ )", self.fix, re.MULTILINE))
        if lines > options.max_lines:
            raise Dropped("the change is too large", f"{lines} lines")
        fix, tests = (patch.decode(errors="replace") for patch in (self.fix, self.tests))
        deleted = re.findall(r"^diff --git a/(.*) b/.*\ndeleted", tests, re.MULTILINE)
        self._test_files = [path for path in commit.tests if path not in deleted]
        if not options.verify_cmd:
            self._test_files = runnable_tests(self._test_files)
            if not self._test_files:
                raise Dropped(_NO_RUNNER, "give --verify-cmd")
        if self._test_files and history.has_match(commit, _STOPWATCH, self._test_files):
            raise Dropped("the tests measure time")
        for name in [] if options.visible_tests else names_to_guess(self.prompt, fix, tests):
            if not history.had_word(commit, name):
                raise Dropped("the tests use a new name that the message does not give", name)

    def check(self, pool: Pool) -> Task:
        """The task, without the paths of its patches."""
        try:
            task, checked = self._first_that_runs(pool)
            task = self._with_tests(task, checked)
            for _ in range(self._options.repeats - 1):
                again = self._check(pool, task)
                if again.check.invalid or self._with_tests(task, again) != task:
                    raise Dropped("the results differ from run to run", again.check.invalid)
        except InputError as error:
            self.was_hindered = True
            raise Dropped("the source can't be had", str(error)) from None
        return task

    def _first_that_runs(self, pool: Pool) -> tuple[Task, Checked]:
        tried = []
        for task in self._variants():
            tried.append((task, checked := self._check(pool, task)))
            if checked.runs and (
                _turned(checked)
                or checked.runs[-1].exit_code in (0, None)
                or (
                    checked.runs[-1].report and not _LACKS_A_PACKAGE.search(checked.runs[-1].output)
                )
            ):
                return task, checked
        self.was_hindered = any(checked.check.fault == "setup" for _, checked in tried)
        return next((each for each in tried if each[1].runs), tried[0])

    def _variants(self) -> list[Task]:
        commit, options = self._commit, self._options
        self._history.keep_parent(commit)
        git = GitSource(url=self._history.origin.url, rev=commit.parent)
        source = snapshot_git(cache_dir(), git)
        snapshot = open_snapshot(cache_dir(), source.tree_digest)
        given, version = given_keys(options), self._history.version_before(commit)
        found = recipes(snapshot, commit.date.date(), version, self._test_files)
        if not (found or given.verify_cmd):
            raise Dropped(_NO_RUNNER, "give --verify-cmd")
        own: dict[str, Any] = {
            "task_id": self.task_id,
            "git": {"url": source.url or git.url, "rev": commit.parent},
            "prompt": self.prompt,
        }
        if given.setup_cmd:
            own |= {"setup_cmd": given.setup_cmd, "python": given.python}
        if given.verify_cmd:
            files = [f"./{f}" if f.startswith(("-", "@")) else f for f in self._test_files]
            words = (files if word == "{{tests}}" else [word] for word in given.verify_cmd)
            own["verify_cmd"] = [part for parts in words for part in parts]
        variants = []
        for recipe in found or [TaskOptions()]:
            python = {"python": given.python} if given.python and recipe.setup_cmd else {}
            if (task := Task(**keys_of(recipe) | python | own)) not in variants:
                variants.append(task)
        return variants

    def _check(self, pool: Pool, task: Task) -> Checked:
        with tempfile.TemporaryDirectory(prefix="trice-") as folder:
            patches = {"reference_patch": self.fix, "hidden_tests": self.tests}
            for name, content in patches.items():
                Path(folder, name).write_bytes(content)
            keys = {name: name for name in patches} | {"verify_timeout_s": self._options.timeout_s}
            suite = validate(Suite, suite_data([keys_of(task)], keys), self.task_id)
            options = RunOptions(sandbox=self._options.sandbox)
            plan, inputs = resolve(suite, Path(folder, "suite.json"), options)
        answers = frozenset({*inputs.answers, str(cache_dir())})
        return pool.submit(
            check_task, unchecked_spec(plan, plan.tasks[0], inputs, answers)
        ).result()

    def _with_tests(self, task: Task, checked: Checked) -> Task:
        """With the tests that turn from failing to passing, and those that pass throughout."""
        why = checked.check.invalid
        if not checked.runs:
            reason = (
                "the set-up failed" if checked.check.fault == "setup" else "the patches don't apply"
            )
            raise Dropped(reason, why)
        untouched, fixed = checked.runs
        if None in (untouched.exit_code, fixed.exit_code):
            raise Dropped("the tests take too long", f"over {self._options.timeout_s:g} s")
        if not (turned := _turned(checked)):
            if why is None and not fixed.report:
                return task
            if untouched.exit_code == 0:
                raise Dropped("the tests pass without the fix")
            if fixed.exit_code == 0 or (_passed(fixed.report) and fixed.report == untouched.report):
                raise Dropped("no test turns from failing to passing", why)
            raise Dropped("the tests don't pass with the fix", why)
        kept = _passed(untouched.report) & _passed(fixed.report)
        lists = {"fail_to_pass": turned, "pass_to_pass": kept}
        return task.model_copy(
            update={key: _ids(tests, self._test_files) for key, tests in lists.items() if tests}
        )


def given_keys(options: MineOptions) -> TaskOptions:
    keys = {key: getattr(options, key) for key in ("setup_cmd", "verify_cmd", "python")}
    return validate(TaskOptions, keys, "trice suite mine")


def _passed(report: dict[str, Any] | None) -> set[str]:
    """Less those whose parameters hold an address or a scratch path, and so change their name."""
    unstable = re.compile(r"0x[0-9a-f]{8}|/trice-\w+/")
    return {
        k for k, status in (report or {}).items() if status == "passed" and not unstable.search(k)
    }


def _turned(checked: Checked) -> set[str]:
    untouched, fixed = checked.runs
    before = untouched.report or {}
    # A test that is merely new to the report counts only if its module could not be loaded.
    # Runners report such a module as a failed test, which is gone once it loads.
    gone = before.keys() - (fixed.report or {}).keys()
    unloaded = not before or any(before[key] == "failed" for key in gone)
    return {
        key
        for key in _passed(fixed.report)
        if untouched.exit_code and before.get(key, "failed" if unloaded else "") == "failed"
    }


def _ids(keys: set[str], files: Sequence[str]) -> tuple[str, ...]:
    """As pytest takes them on its command line, where the report's key shows the file."""
    modules = {file.removesuffix(".py").replace("/", "."): file for file in files}

    def node_id(key: str) -> str:
        group, _, name = key.partition("::")
        for module, file in modules.items():
            if file.endswith(".py") and f"{group}.".startswith(f"{module}."):
                return "::".join([file, *group.removeprefix(module).split(".")[1:], name])
        return key

    return tuple(sorted(map(node_id, keys)))
