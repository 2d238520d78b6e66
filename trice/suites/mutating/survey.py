"""Find a set-up under which a project's tests pass, and what each test file executes."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched

from trice.environments import SetupFailed, environment_for
from trice.errors import InputError
from trice.runner.executors.pool import Pool
from trice.runner.executors.worker import Worker
from trice.runner.progress import Progress
from trice.runner.trial.spec import TaskSpec
from trice.suites.mutating.probes import Probes, reached_in
from trice.suites.mutating.project import Project

_FILES_AT_A_TIME = 4
_FEWEST_FILES = 20
_HEALTHY_SHARE = 0.8


@dataclass(frozen=True)
class FileRun:
    """One run of one test file on the unchanged source."""

    path: str
    passed: frozenset[str]
    failed: frozenset[str]
    reached: frozenset[int]
    seconds: float
    last_words: str

    @property
    def is_healthy(self) -> bool:
        """A few tests may need a network. If many fail, a package is missing."""
        return len(self.passed) >= _HEALTHY_SHARE * max(len(self.passed) + len(self.failed), 1)

    @property
    def is_broken(self) -> bool:
        """A file that holds no test is neither healthy nor broken."""
        return bool(self.failed) and not self.is_healthy


@dataclass(frozen=True)
class Survey:
    probes: Probes
    pool: Pool
    progress: Progress
    timeout_s: float

    def best_of(
        self, projects: Iterable[Project], files: Sequence[str]
    ) -> tuple[Project, list[FileRun]]:
        """The first set-up under which a sample of `files` is mostly healthy, else the best."""
        tried, trouble = [], None
        for project in projects:
            self.progress.stage("Setting up the project", 1)
            try:
                self.pool.submit(environment_for, project.spec).result()
            except SetupFailed as error:
                trouble = trouble or str(error)
                continue
            self.progress.advance()
            tried.append((project, runs := self._run(project, files[:_FILES_AT_A_TIME])))
            if sum(run.is_healthy for run in runs) > sum(run.is_broken for run in runs):
                break
        if not tried:
            raise InputError(f"{trouble}; give --setup-cmd")
        return max(tried, key=lambda each: sum(len(run.passed) for run in each[1]))

    def extended(
        self,
        project: Project,
        runs: list[FileRun],
        files: Sequence[str],
        enough: Callable[[list[FileRun]], bool],
    ) -> list[FileRun]:
        """The healthy among `runs` and as many further `files` as it takes to have `enough`."""
        runs, rest = [*runs], files[len(runs) :]
        if rest:
            self.progress.stage("Finding what the tests execute", len(rest))
        for batch in batched(rest, 2 * _FILES_AT_A_TIME, strict=False):
            if len(runs) >= _FEWEST_FILES and enough([run for run in runs if run.is_healthy]):
                break
            runs += self._run(project, batch, self.progress)
        if not (healthy := [run for run in runs if run.is_healthy]):
            ((usual, _),) = Counter(run.last_words for run in runs).most_common(1)
            raise InputError(
                f"the tests don't pass, or write no JUnit report ({usual}); "
                "give --setup-cmd or --verify-cmd"
            )
        return healthy

    def _run(
        self, project: Project, files: Sequence[str], progress: Progress | None = None
    ) -> list[FileRun]:
        specs = {path: project.spec_for([path], self.timeout_s) for path in files}
        futures = [
            self.pool.submit(self._probe, spec, project, path) for path, spec in specs.items()
        ]
        runs = []
        for future in futures:
            runs.append(future.result())
            if progress:
                progress.advance()
        return runs

    def _probe(self, worker: Worker, spec: TaskSpec, project: Project, path: str) -> FileRun:
        log, start = worker.verifier.exchange / "reached", time.monotonic()
        run = project.run(worker, spec, [self.probes.changes(log)])
        report = run.report or {}
        passed, failed = (
            frozenset(key for key in report if report[key] == wanted)
            for wanted in ("passed", "failed")
        )
        said = spec.redactor.log(run.output).decode(errors="replace").strip().splitlines()
        errors = [line for line in said if "error" in line.lower() and ":" in line] or said or [""]
        ending = "it ran out of time" if run.exit_code is None else errors[0].strip()[:200]
        return FileRun(path, passed, failed, reached_in(log), time.monotonic() - start, ending)
