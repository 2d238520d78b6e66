"""Make a suite of injected bugs: survey the tests, try bugs in a seeded order, write the tasks."""

import random
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from trice.errors import InputError
from trice.formats.base import sha256
from trice.formats.files import validate
from trice.formats.suite import Task, TaskOptions
from trice.locations import cache_dir
from trice.runner.executors.pool import Pool, open_pool
from trice.runner.executors.worker import Worker
from trice.runner.progress import Progress
from trice.runner.trial.spec import TaskSpec
from trice.suites.mining.checking import Dropped
from trice.suites.mining.origins import Origin
from trice.suites.mutating.checking import CheckedBug, Checker
from trice.suites.mutating.choosing import Target, targets
from trice.suites.mutating.functions import functions_of
from trice.suites.mutating.mutations import mutations_of
from trice.suites.mutating.probes import Probes
from trice.suites.mutating.project import Checkout, Project, open_project
from trice.suites.mutating.survey import FileRun, Survey
from trice.suites.testfiles import with_files
from trice.suites.writing import SuiteWriter, keys_of
from trice.workspace.cache import in_use

_FUNCTIONS_FOR_A_TASK = 5
"""The survey stops once the tests have reached this many for each task that is wanted."""


@dataclass(frozen=True)
class MutateOptions:
    limit: int = 50
    seed: int = 0
    repeats: int = 2
    max_failures: int = 10
    timeout_s: float = 60
    setup_cmd: str | None = None
    verify_cmd: str | None = None
    python: str | None = None
    sandbox: str = "auto"
    jobs: int | None = None


@dataclass
class Mutated:
    functions: int
    """How many the tests were seen to execute."""
    tasks: list[Task] = field(default_factory=list)
    bugs: list[CheckedBug] = field(default_factory=list)
    """Those of `tasks`, in the same order."""
    dropped: Counter[str] = field(default_factory=Counter)


def mutate(origin: Origin, out: SuiteWriter, options: MutateOptions, progress: Progress) -> Mutated:
    """Writes the patches of the tasks that it returns, and leaves the suite to the caller."""
    with in_use(cache_dir()), open_pool(options.jobs) as pool:
        project, found = _surveyed(origin, options, pool, progress)
        mutated = Mutated(len(found))
        checker = Checker(project, options.repeats, options.max_failures, options.timeout_s)
        progress.stage("Trying bugs", options.limit)
        _try_in_order(deque(found), checker, options.limit, pool, progress, mutated)
    mutated.tasks = [_task(origin, project, bug, out) for bug in mutated.bugs]
    return mutated


def _surveyed(
    origin: Origin, options: MutateOptions, pool: Pool, progress: Progress
) -> tuple[Project, list[Target]]:
    keys = {key: getattr(options, key) for key in ("setup_cmd", "verify_cmd", "python")}
    checkout = Checkout(origin, validate(TaskOptions, keys, "trice suite mutate"))
    mutations = {function: mutations_of(function) for function in functions_of(checkout.snapshot)}
    if not any(mutations.values()):
        raise InputError(
            f"{origin.name}: it has no Python, JavaScript or TypeScript function to put a bug into"
        )
    if not (files := checkout.test_files()):
        raise InputError(f"{origin.name}: it has no test file that git tracks")
    random.Random(options.seed).shuffle(files)
    statements = ((f, each.statement) for f, own in mutations.items() for each in own)
    probes = Probes(checkout.snapshot, statements)
    survey = Survey(probes, pool, progress, options.timeout_s)

    def enough(runs: Sequence[FileRun]) -> bool:
        return (
            len(targets(mutations, probes, runs, options.seed))
            >= _FUNCTIONS_FOR_A_TASK * options.limit
        )

    projects = (open_project(keys, options.sandbox) for keys in checkout.ways_to_set_up(files[0]))
    project, runs = survey.best_of(projects, files)
    runs = survey.extended(project, runs, files, enough)
    return project, targets(mutations, probes, runs, options.seed)


def _try_in_order(
    waiting: deque[Target],
    checker: Checker,
    limit: int,
    pool: Pool,
    progress: Progress,
    mutated: Mutated,
) -> None:
    """No more are under way than could still be kept, so the number of jobs changes no result."""
    running: deque[Future[tuple[CheckedBug | None, list[str]]]] = deque()
    while len(mutated.bugs) < limit and (waiting or running):
        while waiting and len(mutated.bugs) + len(running) < limit:
            running.append(pool.submit(_try, checker.project.spec, checker, waiting.popleft()))
        bug, reasons = running.popleft().result()
        mutated.dropped.update(reasons)
        if bug:
            mutated.bugs.append(bug)
            progress.advance()


def _try(
    worker: Worker, spec: TaskSpec, checker: Checker, target: Target
) -> tuple[CheckedBug | None, list[str]]:
    """The function's first good bug, and why those before it were dropped."""
    function = target.function
    original = function.text(function.node)
    if any(
        original in file.content for path, file in spec.snapshot.files() if path != function.path
    ):
        return None, ["another file holds a copy of the function"]
    reasons: list[str] = []
    for attempt in target.attempts:
        try:
            return checker.check(worker, function, attempt), reasons
        except Dropped as dropped:
            reasons.append(dropped.reason)
    return None, reasons


def _task(origin: Origin, project: Project, bug: CheckedBug, out: SuiteWriter) -> Task:
    """An agent is told its task's id, so that says nothing about the bug."""
    task_id = f"{origin.name}-bug-{sha256(bug.patch)[:10]}"
    own = {
        "task_id": task_id,
        "kind": "mutation",
        "bug_patch": out.file(f"patches/{task_id}.bug.patch", bug.patch),
        "prompt": bug.prompt,
        "prompt_from": "failure",
        "verify_cmd": with_files(project.keys.verify_cmd or (), bug.test_files),
        "fail_to_pass": bug.failing,
    }
    return validate(Task, keys_of(project.keys) | own, task_id)
