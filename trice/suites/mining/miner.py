"""Mine several repositories at a time. Each verdict is kept, so the same command resumes."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

from trice.errors import InputError
from trice.formats.base import Model, canonical, digest
from trice.formats.files import load
from trice.formats.suite import Task
from trice.locations import cache_dir
from trice.runner.executors.pool import Pool, open_pool
from trice.runner.progress import Progress
from trice.sandbox.choice import choose
from trice.suites.mining import fairness
from trice.suites.mining.authors import Author, Statement, own_statement
from trice.suites.mining.changes import Change, change_of
from trice.suites.mining.checking import Candidate, Dropped
from trice.suites.mining.history import Commit, History
from trice.suites.mining.needs import Need, needs_of
from trice.suites.mining.options import MineOptions, given_keys
from trice.suites.mining.origins import Origin
from trice.suites.mining.prompts import states_a_task
from trice.suites.mining.warm_runs import WarmRuns
from trice.suites.writing import BUNDLED_AGENT, SuiteWriter, keys_of
from trice.workspace.cache import in_use
from trice.workspace.remote import public_url

MAX_FILES = 100


class Verdict(Model):
    commit: str
    task: dict[str, object] | None = None
    reason: str | None = None
    detail: str | None = None
    cost: float | None = 0
    """Of having a model write its prompt, in US dollars. None if that is unknown."""


@dataclass
class Mined:
    url: str
    error: str | None = None
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def tasks(self) -> list[Task]:
        return [Task.model_validate(verdict.task) for verdict in self.verdicts if verdict.task]


def mine(
    origins: Sequence[Origin],
    out: SuiteWriter,
    options: MineOptions,
    progress: Progress,
    tell: Callable[[str], None],
    deadline: float | None = None,
) -> list[Mined]:
    """Writes the suite, unless no task was found. `tell` gets a line for each checked commit.

    At `deadline`, a value of `time.monotonic()`, the checks under way are ended and the tasks
    found so far are written. The same call again carries on from there.
    """
    given_keys(options)
    out.require_unedited()
    options = replace(options, sandbox=choose(options.sandbox))
    progress.stage("Mining repositories", len(origins))
    # The pool is left first, which ends the commands that the other threads are waiting for.
    with (
        in_use(cache_dir()),
        ThreadPoolExecutor(options.jobs or 8) as threads,
        ThreadPoolExecutor(options.jobs or 8) as checks,
        open_pool(options.jobs) as pool,
    ):
        miner = _Miner(out, options, pool, checks, progress, tell, deadline)
        results = list(threads.map(miner.mine, origins))
    if all(result.error and not result.tasks for result in results):
        raise InputError(str(results[0].error))
    if tasks := {task.task_id: task for result in results for task in result.tasks}:
        out.write_made(list(tasks.values()), adapter_profile=BUNDLED_AGENT)
    return results


@dataclass(frozen=True)
class _Miner:
    out: SuiteWriter
    options: MineOptions
    pool: Pool
    checks: ThreadPoolExecutor
    progress: Progress
    tell: Callable[[str], None]
    deadline: float | None

    def mine(self, origin: Origin) -> Mined:
        mined = Mined(public_url(origin.url))
        try:
            self._go_through(History(origin), mined)
        except InputError as error:
            mined.error = str(error)
        self.progress.advance()
        return mined

    def _go_through(self, history: History, mined: Mined) -> None:
        """Several commits are checked at once, but none that one at a time would not come to."""
        author, waiting = Author(history, self.options), self._candidates(history, mined)
        begun: deque[tuple[Candidate, Future[Verdict]]] = deque()
        kept = failed = 0
        while self._time_left() != 0:
            room = min(self.options.limit - kept, self.options.tries - failed, 2 * self.pool.jobs)
            while len(begun) < room and (candidate := next(waiting, None)):
                begun.append((candidate, self.checks.submit(self._checked, mined.url, candidate)))
            if not begun or wait([begun[0][1]], self._time_left()).not_done:
                break
            candidate, future = begun.popleft()
            verdict = future.result()
            if verdict.task:
                verdict = self._with_prompt(history, author, candidate, verdict.task)
            mined.verdicts.append(verdict)
            self.tell(f"{candidate.task_id}: {verdict.reason or 'kept'}")
            kept, failed = kept + bool(verdict.task), failed + (not verdict.task)
        for _, future in begun:
            future.cancel()

    def _time_left(self) -> float | None:
        return None if self.deadline is None else max(self.deadline - time.monotonic(), 0)

    def _candidates(self, history: History, mined: Mined) -> Iterator[Candidate]:
        """Those that are worth a run. The others get their verdict here."""
        seen, run = set(), WarmRuns()
        for commit in history.candidates(self.options.since):
            if self._time_left() == 0:
                return
            try:
                if len(commit.paths) > MAX_FILES:
                    raise Dropped("the change is too large", f"{len(commit.paths)} files")
                change = change_of(history, commit)
                if not (change.tests and change.code):
                    continue
                own = own_statement(commit, change)
                if self.options.prompts == "commit":
                    self._judge(history, commit, change, own)
                candidate = Candidate(history, commit, change, self.options, run)
                # A fix that was carried to a release branch is in the history twice.
                if (likeness := f"{own.text}{commit.date}{commit.code}") in seen:
                    raise Dropped("it repeats another commit")
                seen.add(likeness)
            except InputError as error:
                mined.verdicts.append(
                    _verdict_of(commit, Dropped("the source can't be had", str(error)))
                )
            except Dropped as dropped:
                mined.verdicts.append(_verdict_of(commit, dropped))
            else:
                yield candidate

    def _checked(self, url: str, candidate: Candidate) -> Verdict:
        options = self.options
        decisive = [*given_keys(options).given().items(), options.repeats, options.timeout_s]
        key = digest([url, sorted(map(repr, decisive)), options.sandbox])
        name = f"checked/{candidate.task_id}-{key[:8]}.json"
        if (self.out.folder / name).exists():
            return load(Verdict, self.out.folder / name)
        try:
            verdict = Verdict(commit=candidate.commit.id, task=keys_of(candidate.check(self.pool)))
        except Dropped as dropped:
            verdict = _verdict_of(candidate.commit, dropped)
        if verdict.task or not candidate.was_hindered:
            self.out.file(name, canonical(verdict))
        return verdict

    def _with_prompt(
        self, history: History, author: Author, candidate: Candidate, keys: dict[str, object]
    ) -> Verdict:
        """Only a task that has passed its check is worth a call to a forge or a model."""
        commit, change = candidate.commit, candidate.change
        statement = self._statement(author, candidate)
        try:
            needs = self._judge(history, commit, change, statement)
        except Dropped as dropped:
            return _verdict_of(commit, dropped).model_copy(update={"cost": statement.cost})
        if needs is None:
            failing = Task.model_validate(keys).fail_to_pass
            prompt = fairness.with_tests_named(statement.text, change, failing)
        else:
            prompt = fairness.with_needs(statement.text, needs)
        stem, tests = (
            f"patches/{candidate.task_id}",
            "visible_tests" if needs is None else "hidden_tests",
        )
        more = {
            "prompt": prompt,
            "prompt_from": statement.origin,
            "kind": "history",
            "reference_patch": self.out.file(f"{stem}.reference.patch", change.fix_patch),
            tests: self.out.file(f"{stem}.tests.patch", change.tests_patch),
        }
        return Verdict(commit=commit.id, task=keys | more, cost=statement.cost)

    def _statement(self, author: Author, candidate: Candidate) -> Statement:
        """One that had to be asked for is kept, so that nothing is paid for twice."""
        options = self.options
        if options.prompts == "commit":
            return own_statement(candidate.commit, candidate.change)
        key = digest([options.prompts, options.model])
        name = f"checked/{candidate.task_id}-prompt-{key[:8]}.json"
        if (self.out.folder / name).exists():
            return load(Statement, self.out.folder / name).model_copy(update={"cost": 0})
        statement = author.statement(candidate.commit, candidate.change)
        self.out.file(name, canonical(statement))
        return statement

    def _judge(
        self, history: History, commit: Commit, change: Change, statement: Statement
    ) -> list[Need] | None:
        """What the prompt must add if the tests stay hidden, or None if they are to be shown."""
        if not states_a_task(statement.text):
            raise Dropped("the message states no task")
        if self.options.visible_tests:
            return None
        needs = needs_of(change, statement.text, lambda word: history.had_word(commit, word))
        why = fairness.why_tests_must_be_shown(statement.text, change, needs)
        if why and self.options.hidden_tests:
            raise Dropped("it would be unfair with hidden tests", why)
        return None if why else needs


def _verdict_of(commit: Commit, dropped: Dropped) -> Verdict:
    return Verdict(commit=commit.id, reason=dropped.reason, detail=dropped.detail)
