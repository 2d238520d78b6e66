"""`suite.json`: an experiment as its author writes it."""

import difflib
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from trice.formats.adapters import InnerPath, Network
from trice.formats.base import (
    BASELINE,
    DEFAULT_VARIANT,
    Authored,
    Command,
    ConditionName,
    Document,
    Env,
    EnvName,
    Model,
    Seconds,
    Share,
    TaskId,
    Text,
)
from trice.formats.condition import Condition
from trice.formats.metering import MeterOptions

MAX_TASKS = 100_000
MAX_TRIALS = 1_000_000
MAX_REPLICATES = 10_000
MAX_ROUNDS = 20
MAX_VARIANTS = 100
DEFAULT_MIN_SAVING = 0.1

Measure = Literal["input_tokens", "cost"]
MinSaving = Annotated[float, Field(ge=0, lt=1)]

SOURCE_KEYS = ("repo", "git", "task_dir")
TEST_KEYS = ("hidden_tests", "visible_tests")
ADAPTER_KEYS = ("patch_spec", "repair_cmd", "adapter_profile")

TaskKind = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$", max_length=32)]
PromptOrigin = Literal["commit", "issue", "pull_request", "model", "failure"]
PythonVersion = Annotated[str, Field(pattern=r"^3\.\d+$")]


def _none_for_the_root(subdir: object) -> object:
    return None if subdir in ("", ".", "./") else subdir


class GitSource(Model):
    url: Text = Field(min_length=1)
    rev: Text = Field(min_length=1)
    subdir: Annotated[InnerPath | None, BeforeValidator(_none_for_the_root)] = None


class GateOptions(Model):
    """Thresholds of the author's own. They give `custom_gate`, and never earn `s_tier`."""

    min_mean_savings: Share | None = None
    min_clustered_savings_ci_low: Share | None = None
    max_pass_regressions: int = Field(0, ge=0, le=MAX_TRIALS)
    min_evidence_recall: Share = 0.95
    min_task_clusters: int = Field(50, ge=0, le=MAX_TASKS)
    min_replicates_per_task: int = Field(3, ge=0, le=MAX_REPLICATES)
    require_locked_git_sources: bool = True
    require_remote_git_sources: bool = True
    require_adapter_profiles: bool = True
    require_receipt_validation: bool = True


class TaskOptions(Authored):
    """The keys of a task. Each may also stand at the top of a suite, as a default."""

    repo: Text | None = None
    git: GitSource | None = None
    task_dir: Text | None = Field(None, description="Holds `prompt.md` and `seed/`.")
    bug_patch: Text | None = Field(None, description="Applied to the source before anything else.")
    kind: TaskKind | None = Field(None, description="Such as `history`. Results are split by it.")
    prompt: Text | None = None
    prompt_from: PromptOrigin | None = Field(None, description="Where the prompt's text came from.")
    patch_spec: Text | None = None
    repair_cmd: Command | None = None
    adapter_profile: Text | None = Field(None, description="A path, or a bundled profile's name.")
    repair_timeout_s: Seconds = 600
    allow_test_edits: bool = False
    forbidden_prefixes: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    setup_cmd: Command | None = Field(None, description="Installs what the task needs, once.")
    setup_timeout_s: Seconds = 1800
    python: PythonVersion | None = Field(None, description="For `setup_cmd`, such as `3.9`.")
    verify_cmd: Command | None = None
    verify_timeout_s: Seconds = 600
    reference_patch: Text | None = None
    hidden_tests: Text | None = None
    visible_tests: Text | None = Field(
        None, description="As `hidden_tests`, but the agent has them."
    )
    fail_to_pass: tuple[str, ...] = ()
    pass_to_pass: tuple[str, ...] = ()
    env: Env = {}
    pass_env: tuple[EnvName, ...] = ()
    replicates: int = Field(1, ge=1, le=MAX_REPLICATES)
    rounds: int = Field(1, ge=1, le=MAX_ROUNDS)
    user_feedback: str | None = None
    budget_ratio: Annotated[float, Field(gt=0, le=1)] | None = None
    image: Text | None = None

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        for keys in (SOURCE_KEYS, ADAPTER_KEYS, TEST_KEYS):
            given = [key for key in keys if getattr(self, key) is not None]
            if len(given) > 1:
                raise ValueError(f"give one of {' and '.join(map(repr, given))}, not both")
        return self

    def given(self) -> dict[str, object]:
        keys = self.model_fields_set & TaskOptions.model_fields.keys()
        return {key: value for key in keys if (value := getattr(self, key)) is not None}

    def over(self, defaults: TaskOptions) -> Self:
        """These options, with `defaults` wherever they are silent."""
        own, inherited = self.given(), defaults.given()
        for keys in (SOURCE_KEYS, ADAPTER_KEYS, TEST_KEYS):
            if own.keys() & keys:
                inherited = {key: value for key, value in inherited.items() if key not in keys}
        return self.model_copy(update=inherited | own | {"env": defaults.env | self.env})


class Task(TaskOptions):
    task_id: TaskId


def _with_usual_names(schema: dict[str, Any]) -> None:
    """So that an editor offers the two names that have a meaning of their own."""
    (condition,) = schema["patternProperties"].values()
    schema["properties"] = dict.fromkeys((BASELINE, DEFAULT_VARIANT), condition)
    schema["additionalProperties"] = False


class Suite(TaskOptions, MeterOptions, Document):
    schema_name = "suite"

    schema_version: Literal["trice-suite/v1"]
    name: str | None = None
    description: str = ""
    base_dir: Text = Field(".", description="Where relative paths start, from this file.")
    tasks: tuple[Task, ...] = Field(min_length=1, max_length=MAX_TASKS)
    conditions: dict[ConditionName, Condition] = Field({}, json_schema_extra=_with_usual_names)
    min_saving: MinSaving = Field(DEFAULT_MIN_SAVING, description="The least worth adopting.")
    metric: Measure = Field("input_tokens", description="What a public claim is about.")
    stop_early: bool = Field(False, description="Stop each variant once it is decided.")
    target_savings: Share | None = None
    margin: float = Field(0.1, gt=0, le=0.1, description="The pass-rate loss that is tolerated.")
    max_context_tokens: int = Field(100_000, ge=1, le=10_000_000)
    tokenizer: str | None = Field(None, description="A tiktoken encoding, or `estimate`.")
    seed: int = Field(0, ge=0, lt=2**53)
    s_tier_gate: GateOptions | None = None
    network: Network = "meter"
    mounts: tuple[Text, ...] = ()

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(name for name in self.conditions if name != BASELINE) or (DEFAULT_VARIANT,)

    @model_validator(mode="after")
    def _conditions_are_usable(self) -> Self:
        if len(self.variants) > MAX_VARIANTS:
            raise ValueError(f"conditions: more than the limit of {MAX_VARIANTS} variants")
        seen = {BASELINE: BASELINE}
        for name in self.variants:
            # Names are those of directories too, and some file systems ignore case.
            if (first := seen.setdefault(name.lower(), name)) != name:
                raise ValueError(f"conditions.{name}: differs from {first!r} only in case")
            # Taken for a variant, a misspelt baseline would be paid for and answer nothing.
            is_near = difflib.get_close_matches(name.lower(), [BASELINE], cutoff=0.85)
            if is_near and BASELINE not in name.lower() and BASELINE not in self.conditions:
                raise ValueError(
                    f"conditions.{name}: did you mean 'baseline'? If it is a variant, add "
                    '"baseline": {} beside it'
                )
        return self

    @model_validator(mode="after")
    def _tasks_are_usable(self) -> Self:
        seen: dict[str, int] = {}
        for index, task in enumerate(self.tasks):
            # Ids name directories, and some file systems ignore case.
            first = seen.setdefault(task.task_id.lower(), index)
            if first != index:
                raise ValueError(
                    f"tasks[{index}].task_id: {task.task_id!r} repeats the id of tasks[{first}]"
                )
            if not any(getattr(task, key) or getattr(self, key) for key in SOURCE_KEYS):
                raise ValueError(f"tasks[{index}]: needs a source: 'repo', 'git' or 'task_dir'")
        return self
