"""Try one bug against the tests, as the runner's check of its task will."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trice.formats.plan import TaskCheck
from trice.grading.protection import sort_changes
from trice.grading.verifier import Observed, is_pytest, why_failed
from trice.runner.executors.worker import Worker
from trice.runner.trial.spec import TaskSpec
from trice.suites.mining.checking import Dropped
from trice.suites.mutating.choosing import Attempt
from trice.suites.mutating.functions import Function
from trice.suites.mutating.project import Project, with_verifier
from trice.suites.mutating.prompts import failure_messages, prompt_for
from trice.suites.testfiles import ids_of
from trice.workspace.patches import write_patch
from trice.workspace.snapshot import File


class CheckedBug(NamedTuple):
    kind: str
    place: str
    function: str
    patch: bytes
    test_files: tuple[str, ...]
    failing: tuple[str, ...]
    prompt: str


@dataclass(frozen=True)
class Checker:
    project: Project
    repeats: int
    max_failures: int
    timeout_s: float
    _unchanged: dict[tuple[str, ...], list[Observed]] = field(default_factory=dict)
    """The runs of the unchanged source, which all bugs with the same test files share."""

    def check(self, worker: Worker, function: Function, attempt: Attempt) -> CheckedBug:
        """Raises `Dropped` unless the same few tests fail with the bug, and pass without it."""
        files = tuple(run.path for run in attempt.tests)
        # Many bugs make a loop endless, so they get little more time than the tests need.
        patience = min(
            5 + 3 * sum(run.seconds for run in attempt.tests), self.timeout_s * len(files)
        )
        spec = self.project.spec_for(files, patience)
        task, snapshot = spec.task, spec.snapshot
        content = attempt.mutation.applied_to(function.content)
        changes = {function.path: File(snapshot.entries[function.path].mode, content)}
        if sort_changes(snapshot, changes, task.protection, task.verifier.command).discarded:
            raise Dropped("an agent may not change that file")
        most = self.max_failures + sum(len(run.failed) for run in attempt.tests)
        first = self.project.run(worker, _stopping_after(spec, most + 1), [changes])
        messages = failure_messages(worker.verifier)
        broken = self._broken(first, attempt)
        if files not in self._unchanged:
            # The survey has run each of these files once already.
            times = max(self.repeats - 1, 1)
            self._unchanged[files] = [self.project.run(worker, spec, []) for _ in range(times)]
        failing = ids_of(broken, files)
        graded = _graded_on(spec, failing, _failed(first) - broken)
        for run in self._unchanged[files]:
            if why_failed(graded, run) or _failed(run) != _failed(first) - broken:
                raise Dropped("the results differ from run to run")
        for _ in range(self.repeats - 1):
            if _failed(self.project.run(worker, spec, [changes])) != _failed(first):
                raise Dropped("the results differ from run to run")
        said = {
            ids_of({key}, files)[0]: spec.redactor.text(messages.get(key, "")) for key in broken
        }
        return CheckedBug(
            kind=attempt.mutation.kind,
            place=function.path,
            function=function.name,
            patch=write_patch(snapshot, changes),
            test_files=files,
            failing=failing,
            prompt=prompt_for(said),
        )

    def _broken(self, run: Observed, attempt: Attempt) -> set[str]:
        """The tests that passed in the survey, and fail now."""
        if run.exit_code is None:
            raise Dropped("the tests no longer end")
        passed = {key for each in attempt.tests for key in each.passed}
        if run.exit_code not in (0, 1) or not passed & (run.report or {}).keys():
            raise Dropped("the tests no longer load")
        if not (broken := _failed(run) & passed):
            raise Dropped("no test notices")
        if (
            len(_failed(run) - {key for each in attempt.tests for key in each.failed})
            > self.max_failures
        ):
            raise Dropped("too many tests fail")
        return broken


def _stopping_after(spec: TaskSpec, failures: int) -> TaskSpec:
    """Reporting hundreds of failures takes pytest far longer than running the tests."""
    command = spec.task.verifier.command
    more = [f"--maxfail={failures}"] if is_pytest(command) else []
    return with_verifier(spec, command=(*command, *more))


def _failed(run: Observed) -> set[str]:
    return {key for key, status in (run.report or {}).items() if status == "failed"}


def _graded_on(spec: TaskSpec, failing: tuple[str, ...], excused: set[str]) -> TaskSpec:
    """As the runner will grade the task: tests that fail even without the bug are excused."""
    check = TaskCheck(graded_by="report", excused_tests=tuple(excused))
    return replace(with_verifier(spec, fail_to_pass=failing), check=check)
