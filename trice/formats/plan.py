"""`plan.json`: the suite with everything resolved.

Whatever is particular to one machine stands in a field called `local`, and commands refer to it
through placeholders. Those fields are stored empty. The rest is the same wherever the suite is run.
"""

import math
from collections.abc import Iterator
from operator import not_
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from trice.formats import format1, layout
from trice.formats.adapters import Network, PatchSpec, Profile
from trice.formats.base import (
    BASELINE,
    DEFAULT_VARIANT,
    Command,
    ConditionName,
    Count,
    Document,
    Env,
    Model,
    Seconds,
    Sha256,
    Share,
    TaskId,
    sha256,
)
from trice.formats.condition import Proxy, WorkspacePath
from trice.formats.context import ContextEnvelope
from trice.formats.hosts import host_and_path, is_local_host
from trice.formats.metering import Dollars, Route
from trice.formats.suite import (
    DEFAULT_MIN_SAVING,
    MAX_REPLICATES,
    MAX_VARIANTS,
    GateOptions,
    Measure,
    MinSaving,
    PromptOrigin,
    TaskKind,
)

Confinement = Literal["none", "bwrap", "container"]
GradedBy = Literal["report", "exit_code"]
Fault = Literal["patch", "no_reference", "setup", "verifier", "passes_untouched", "reference_fails"]


class Bug(Model):
    """How a source was made from an original, which no agent is shown."""

    patch: Sha256
    original_url: str | None = None
    original_digest: Sha256


class Source(Model):
    kind: Literal["directory", "git"]
    url: str | None = Field(None, description="Null for a tree on this disk, or one with a `bug`.")
    rev: str | None = None
    commit: str | None = None
    subdir: str | None = None
    tree_digest: Sha256
    lineage: Count | None = Field(None, description="Sources that share a history have the same.")
    bug: Bug | None = Field(None, exclude_if=not_, description="`tree_digest` includes it.")
    local: dict[str, str] = Field({}, description="The `path` of a source on this disk.")

    @property
    def original(self) -> Source:
        """The source as it was before a bug was put into it."""
        if not (bug := self.bug):
            return self
        before = {"url": bug.original_url, "tree_digest": bug.original_digest, "bug": None}
        return self.model_copy(update=before)

    @property
    def locked(self) -> bool:
        return self.commit is not None and (self.rev or "").lower() == self.commit

    @property
    def remote(self) -> bool:
        url = self.original.url
        return url is not None and not is_local_host(host_and_path(url)[0])


class PlannedAdapter(Model):
    kind: Literal["patch", "command", "profile", "reference"]
    name: str
    sha256: Sha256 | None = Field(
        None, description="Of the profile or patch spec file; of `profile` if that was masked."
    )
    scripts: dict[str, Sha256] = Field({}, description="The files that the profile names.")
    profile: Profile | None = None
    patch: PatchSpec | None = None
    local: dict[str, str] = Field({}, description="The `path` of the profile or patch spec.")


class PlacedFile(Model):
    sha256: Sha256
    executable: bool = False


class PlannedCondition(Model):
    adapter: PlannedAdapter
    context: str
    history: str
    policy_modules: dict[str, Sha256] = Field({}, description="Of each user's policy's source.")
    env: Env = {}
    route: Route | None = Field(None, description="Null where the meter is off.")
    mounts: dict[str, Sha256] = Field({}, description="Of what the condition's own mounts hold.")
    workspace_files: dict[WorkspacePath, PlacedFile | None] = {}
    prompt: str | None = Field(None, description="Around the task's own.")
    proxy: Proxy | None = None
    expect: tuple[str, ...] = ()
    without_tools: tuple[str, ...] = Field((), exclude_if=not_)

    @property
    def view(self) -> tuple[str, frozenset[tuple[str, PlacedFile | None]]]:
        """Equal for conditions that are handed the same context."""
        files = {} if self.context == "none" else self.workspace_files
        return self.context, frozenset(files.items())


class Protection(Model):
    """Which of an agent's changes the verifier never sees."""

    allow_test_edits: bool = False
    forbidden_prefixes: tuple[str, ...] = ()
    globs: tuple[str, ...] = ()


class Setup(Model):
    command: Command
    scripts: dict[str, Sha256] = Field({}, description="Files outside the source that it names.")
    timeout_s: Seconds
    python: str | None = Field(None, description="Null for the version that runs TRICE.")


class Verifier(Model):
    command: Command
    scripts: dict[str, Sha256] = Field({}, description="Files outside the source that it names.")
    timeout_s: Seconds
    hidden_tests: Sha256 | None = None
    tests_shown: bool = Field(False, description="The agent is given `hidden_tests` after all.")
    fail_to_pass: tuple[str, ...] = ()
    pass_to_pass: tuple[str, ...] = ()


class Image(Model):
    name: str
    digest: str = Field(description="The image's id, which is what is run.")
    path: str = Field(description="The image's own PATH.")


class PlannedTask(Model):
    task_id: TaskId
    source: Source
    image: Image | None = None
    kind: TaskKind | None = Field(None, exclude_if=not_)
    prompt: str
    prompt_from: PromptOrigin | None = Field(None, exclude_if=not_)
    setup: Setup | None = None
    verifier: Verifier
    protection: Protection
    reference_patch: Sha256 | None = None
    env: Env = {}
    pass_env: tuple[str, ...] = ()
    replicates: int = Field(ge=1, le=MAX_REPLICATES)
    budget_ratio: Share
    brief_bytes: Count | None = Field(
        None, exclude_if=not_, description="A further limit on `pack`, where no budget was chosen."
    )
    conditions: dict[ConditionName, PlannedCondition]

    @property
    def baseline(self) -> PlannedCondition:
        return self.conditions[BASELINE]

    def likeness(self) -> str:
        """Equal for tasks that differ only in name and number."""
        return sha256(self.model_dump_json(exclude={"task_id", "replicates"}).encode())


class TaskCheck(Model):
    """What was learnt about a task before any trial."""

    invalid: str | None = Field(None, description="Why the task is left out.")
    fault: Fault | None = Field(None, description="The same, as a code.")
    graded_by: GradedBy = "exit_code"
    expected_tests: Sha256 | None = Field(None, description="A JSON list of tests that must pass.")
    excused_tests: tuple[str, ...] = Field(
        (), description="Where tests are declared: those that even the reference doesn't pass."
    )
    packages: tuple[str, ...] = Field((), description="What the set-up installed.")
    contexts: dict[ConditionName, ContextEnvelope] = {}


class Settings(Model):
    """What every trial of a plan shares."""

    sandbox: Confinement
    network: Network = "meter"
    mounts: tuple[str, ...] = ()
    rehearsal: bool = False
    max_context_tokens: Count
    tokenizer: str
    protocol_sha256: Sha256 | None = None
    local: dict[str, str] = Field(
        {}, description="The `suite_dir`, and other paths by placeholder."
    )


class Round(Model):
    """An earlier run of the same suite under another budget. Its own evidence is kept apart."""

    budget_ratio: Share = Field(description="The mean over the tasks.")
    typical_saving: float | None
    regressions: Count
    evidence_recall: Share | None
    evidence_root: Sha256
    spend: Dollars = Field(0, description="Of this round and those before it.")


class Methods(Model):
    """How the figures are worked out. A method that a released plan can name is never removed."""

    unit: Literal["repository", "task-below-10-repositories"] = "task-below-10-repositories"
    savings: Literal["bootstrap-t"] = "bootstrap-t"
    passes: Literal["gaffke"] = "gaffke"
    costs: Literal["billed", "cold"] = Field(
        "cold", description="`cold` prices each trial as if no other had warmed the prompt cache."
    )


class Stopping(Model):
    """The rule of a run that stops early. One that a released plan can name is never removed."""

    looks: tuple[Count, ...] = Field(
        min_length=1, description="How many pairs, in the seeded order, each look has seen."
    )
    spending: Literal["linear"] = Field(
        "linear", description="A look may spend the share of each error that its new pairs are."
    )
    savings: Literal["random-weights"] = Field(
        "random-weights", description="In the place of `methods.savings`, for totals and costs."
    )


class TrialKey(NamedTuple):
    task_id: str
    condition: str
    replicate: int

    @property
    def folder(self) -> str:
        return f"trials/{self.task_id}/{self.condition}-{self.replicate}"


class Plan(Document):
    schema_name = "plan"

    schema_version: Literal["trice-plan/v2"] = "trice-plan/v2"
    name: str
    seed: int
    target_savings: Share
    margin: float = Field(gt=0, le=0.1)
    min_saving: MinSaving = DEFAULT_MIN_SAVING
    metric: Measure = "input_tokens"
    methods: Methods = Methods()
    stopping: Stopping | None = Field(None, exclude_if=not_)
    s_tier_gate: GateOptions | None = None
    variants: tuple[ConditionName, ...] = Field(
        (DEFAULT_VARIANT,), min_length=1, max_length=MAX_VARIANTS
    )
    settings: Settings
    tasks: tuple[PlannedTask, ...]
    checks: dict[TaskId, TaskCheck] = {}
    agent_versions: dict[str, str] = Field({}, description="By adapter name.")
    extended: bool = Field(False, description="Trials were added after results were seen.")
    extensions: Count = Field(0, description="How many times replicates were added.")
    tuned: bool = Field(False, description="The budget was moved after an earlier round.")
    earlier_rounds: tuple[Round, ...] = ()
    added_variants: tuple[ConditionName, ...] = Field(
        (), description="Those that were named only after the baseline's trials had begun."
    )

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, data: Any) -> Any:
        return format1.migrate_plan(data)

    @model_validator(mode="after")
    def _every_task_has_the_conditions(self) -> Self:
        names = sorted(self.conditions)
        for index, task in enumerate(self.tasks):
            if sorted(task.conditions) != names:
                raise ValueError(f"tasks[{index}].conditions: not the baseline and the variants")
        return self

    @property
    def conditions(self) -> tuple[str, ...]:
        return BASELINE, *self.variants

    @property
    def began_in_format_1(self) -> bool:
        """No later plan names this unit."""
        return self.methods.unit == "repository"

    @property
    def trial_count(self) -> int:
        """If every task is valid."""
        return len(self.conditions) * sum(task.replicates for task in self.tasks)

    @property
    def invalid_tasks(self) -> dict[str, str]:
        return {task_id: c.invalid for task_id, c in self.checks.items() if c.invalid is not None}

    @property
    def valid_tasks(self) -> list[PlannedTask]:
        """A run that stops early checks a task when its wave comes. Later ones are left out."""
        invalid, reached = self.invalid_tasks, self.stopping and self.checks
        tasks = [task for task in self.tasks if task.task_id in reached] if reached else self.tasks
        return [task for task in tasks if task.task_id not in invalid]

    @property
    def budget_ratio(self) -> float:
        """The mean over the tasks."""
        return round(
            math.fsum(task.budget_ratio for task in self.tasks) / (len(self.tasks) or 1), 4
        )

    def trials(self) -> Iterator[TrialKey]:
        """Every trial, in seeded order. A task's trials stay together, to reuse its workspace."""
        for task in sorted(self.valid_tasks, key=lambda task: self._lot(task.task_id)):
            for replicate in range(1, task.replicates + 1):
                lots = {name: self._lot(task.task_id, replicate, name) for name in self.conditions}
                for condition in sorted(lots, key=lots.__getitem__):
                    yield TrialKey(task.task_id, condition, replicate)

    def pairs_in_order(self) -> list[tuple[str, int]]:
        """Each task's id with each of its replicates, as waves take them, valid or not.

        More tasks teach more than more replicates, so every task runs before any runs again.
        """
        tasks = sorted(self.tasks, key=lambda task: self._lot(task.task_id))
        pairs = ((t.task_id, number + 1) for t in tasks for number in range(t.replicates))
        return sorted(pairs, key=lambda pair: pair[1])

    def _lot(self, *names: object) -> str:
        return sha256(":".join(map(str, (self.seed, *names))).encode())

    def files(self) -> dict[str, str]:
        """The hash of every file that the plan refers to, by its name in the out directory."""
        lock = self.settings.protocol_sha256
        return ({layout.input_name(lock): lock} if lock else {}) | {
            name: sha
            for task in self.tasks
            for name, sha in task_files(task, self.checks.get(task.task_id)).items()
        }

    def as_stored(self) -> dict[str, Any]:
        """The plan as JSON data, with its `local` fields emptied, since it goes into bundles."""
        data = self.model_dump(mode="json")
        data["settings"]["local"] = {}
        for task in data["tasks"]:
            parts = (c[key] for c in task["conditions"].values() for key in ("adapter", "route"))
            for part in filter(None, (task["source"], *parts)):
                part["local"] = {}
        return data

    def portable(self) -> dict[str, Any]:
        """The plan as JSON data, without its `local` fields and the lineages that were found."""
        local = {"local": True}
        condition = {"adapter": local, "route": local}
        task = {"source": local | {"lineage": True}, "conditions": {"__all__": condition}}
        left_out: dict[str, Any] = {"settings": local, "tasks": {"__all__": task}}
        return self.model_dump(mode="json", exclude=left_out)


def task_files(task: PlannedTask, check: TaskCheck | None) -> dict[str, str]:
    contexts = list(check.contexts.values()) if check else []
    inputs = [task.reference_patch, task.verifier.hidden_tests, check and check.expected_tests]
    inputs += [task.source.bug.patch] if task.source.bug else []
    inputs += [sha for context in contexts for sha in (context.policy_sha256, context.fix_sha256)]
    for scripts in (task.setup, task.verifier, *(c.adapter for c in task.conditions.values())):
        inputs += scripts.scripts.values() if scripts else ()
    for condition in task.conditions.values():
        inputs += [file.sha256 for file in condition.workspace_files.values() if file]
    files = {layout.input_name(sha): sha for sha in inputs if sha}
    return files | {layout.context_name(context.sha256): context.sha256 for context in contexts}
