"""Run the trials that have no verdict, several at a time, and keep each result as it comes."""

import time
from bisect import insort
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Protocol

from trice.errors import InputError
from trice.formats.plan import Plan, TrialKey
from trice.formats.receipt import ATTEMPTS_PER_RUN, Attempt, Interruption, Receipt
from trice.runner.executors.refusals import Refusals
from trice.runner.executors.spending import Spending
from trice.runner.out_dir import OutDir
from trice.runner.progress import Progress
from trice.runner.trial.endings import AccountRefused
from trice.runner.trial.run import TrialResult, without_verdict
from trice.sandbox.jobs import Closed

BACKOFF_S = 1.0
_LOOK_AROUND_S = 1.0


class Executor(Protocol):
    """Where trials run: this machine's threads, or a cluster's workers."""

    def places(self) -> Mapping[str, int]:
        """How many trials each place takes at a time. It may change during a run."""

    def submit(self, key: TrialKey, place: str) -> Future[TrialResult]:
        """Its exception is `Closed` if the trial was cut off."""

    def interrupt(self) -> None:
        """Cut off every trial. Safe to call from any thread, and more than once."""

    def drain(self) -> None:
        """Once no trial is running: see that every known call has reached the run's `Spending`."""


class _Queue:
    """Trials in seeded order, handed out so that a place keeps to a source that it holds."""

    def __init__(self, plan: Plan, keys: Iterable[TrialKey]) -> None:
        self._source_of = {task.task_id: task.source.tree_digest for task in plan.tasks}
        self._lanes: dict[str, deque[TrialKey]] = {}
        for key in keys:
            self._lane(key).append(key)
        self._unclaimed = deque(self._lanes)
        self._held: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._lanes)

    def put_first(self, key: TrialKey) -> None:
        self._lane(key).appendleft(key)

    def take(self, place: str) -> TrialKey:
        while self._held.get(place) not in self._lanes:
            self._held[place] = self._unclaimed.popleft() if self._unclaimed else self._longest()
        lane = self._lanes[source := self._held[place]]
        if len(lane) == 1:
            del self._lanes[source]
        return lane.popleft()

    def _lane(self, key: TrialKey) -> deque[TrialKey]:
        return self._lanes.setdefault(self._source_of[key.task_id], deque())

    def _longest(self) -> str:
        return max(self._lanes, key=lambda source: len(self._lanes[source]))


def run_trials(
    plan: Plan,
    keys: Iterable[TrialKey],
    executor: Executor,
    out: OutDir,
    progress: Progress,
    spending: Spending,
) -> None:
    """However it ends, every call that is known to have been made is then in a record."""
    run = _Run(plan, _Queue(plan, keys), executor, out, progress, spending)
    # Signals go to the main thread, so in another one none can land inside the writing of a record.
    with ThreadPoolExecutor(1) as thread:
        try:
            ended = thread.submit(run.to_the_end)
            while not wait([ended], _LOOK_AROUND_S).done:
                pass
        except BaseException:
            run.halt("user")
            raise
    ended.result()


class _Run:
    """An attempt with no verdict is tried again, later each time. No other result ever is.

    If in every attempt the provider answers the first calls and then fails on one that the history
    policy changed, the policy is the cause, and the last attempt is recorded as a failed trial.
    """

    def __init__(
        self,
        plan: Plan,
        waiting: _Queue,
        executor: Executor,
        out: OutDir,
        progress: Progress,
        spending: Spending,
    ) -> None:
        self._executor, self._out, self._progress = executor, out, progress
        self._spending, self._waiting = spending, waiting
        self._refusals = Refusals(plan, out.receipts.values(), out.attempts)
        self._running: dict[Future[TrialResult], tuple[str, float]] = {}
        self._retries: list[tuple[float, TrialKey]] = []
        self._tries: Counter[TrialKey] = Counter()
        self._suspects: Counter[TrialKey] = Counter()
        self._warned: set[str] = set()
        self._error: BaseException | None = None
        self._why: Interruption | None = None

    def halt(self, why: Interruption) -> None:
        """End the running trials too. Safe to call from another thread."""
        self._why = why if self._why in (None, "limit") else self._why
        self._executor.interrupt()

    def to_the_end(self) -> None:
        try:
            while self._step():
                pass
        except Exception as error:
            self._error = self._error or error
            self.halt("crash")
            wait(self._running)
        if self._spending.at_limit and (self._waiting or self._retries):
            self._why = self._why or "limit"
        self._settle_refusals()
        self._executor.drain()
        self._out.write_unfinished(self._why or "crash")
        if self._error:
            raise self._error
        if self._why == "limit":
            remedy = "raise it and run again to resume"
            self._progress.warn(f"stopped at ${self._spending.total:.2f}, for --max-cost; {remedy}")

    def _step(self) -> bool:
        """Start what can start, and take what has ended. False once nothing is left to do."""
        waiting, running, retries = self._waiting, self._running, self._retries
        while retries and retries[0][0] <= time.monotonic():
            waiting.put_first(retries.pop(0)[1])
        if not running and self._refusals.are_many():
            self._settle_refusals()
        stopping = self._why or self._error or self._spending.at_limit
        if not running and (stopping or not (waiting or retries)):
            return False
        if not (stopping or self._refusals.are_many()):
            taken = Counter(place for place, _ in running.values())
            for place in (Counter(self._executor.places()) - taken).elements():
                if waiting:
                    began = time.monotonic()
                    running[self._executor.submit(waiting.take(place), place)] = place, began
        pause = max(retries[0][0] - time.monotonic(), 0) if retries else _LOOK_AROUND_S
        if not running:
            time.sleep(pause)
        for future in wait(running, pause, FIRST_COMPLETED).done:
            _, began = running.pop(future)
            if error := future.exception():
                self._fail(error)
            else:
                for result in self._refusals.sift(future.result(), began):
                    self._keep(result)
        return True

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, Closed):
            # Unless the run was halted, only its limit cuts a trial off.
            self._why = self._why or "limit"
            return
        self._error = self._error or error
        # After any other error the running trials, which have been paid for, finish first.
        if isinstance(error, AccountRefused):
            self.halt("account")

    def _keep(self, result: TrialResult) -> None:
        key = result.record.key
        if result.if_repeated:
            self._suspects[key] += 1
            if self._suspects[key] == ATTEMPTS_PER_RUN:
                result = replace(result, record=result.if_repeated)
        self._out.write(result)
        record = result.record
        if isinstance(record, Attempt):
            if record.fatal:
                return self._fail(AccountRefused(record.reason))
            self._tries[key] += 1
            if self._tries[key] < ATTEMPTS_PER_RUN:
                due = time.monotonic() + BACKOFF_S * 2 ** (self._tries[key] - 1)
                return insort(self._retries, (due, key))
            self._progress.warn(f"{key.folder} has no verdict: {record.reason}")
        elif record.outcome == "failed" and _all_discarded(record, self._warned):
            self._progress.warn(f"task {key.task_id}: {record.reason}; see the key 'protected'")
        return self._progress.advance()

    def _settle_refusals(self) -> None:
        failed, blameless = self._refusals.settle(excuse_all=self._why == "account")
        for result in failed:
            self._keep(result)
        for result in blameless:
            self._out.write(without_verdict(result, self._why or "refused"))
        if blameless and not self._why:
            firsts = [result.record for result in blameless if result.refused == "first"]
            firsts = firsts or [blameless[-1].record]
            names = ", ".join(sorted({record.condition for record in firsts}))
            self._error = self._error or InputError(
                f"every first call of {names} is being refused: {firsts[-1].reason}; check the "
                "account, model and upstream, and run the same command to resume "
                "(a changed suite needs another --out-dir)"
            )


def _all_discarded(receipt: Receipt, warned: set[str]) -> bool:
    """True once for a task. Its verifier may run the very file that is to be fixed."""
    if receipt.task_id in warned or not receipt.discarded_files:
        return False
    if only_those := receipt.discarded_files == receipt.changed_files:
        warned.add(receipt.task_id)
    return only_those
