"""What mining is told."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from trice.errors import InputError
from trice.formats.files import validate
from trice.formats.suite import TaskOptions


@dataclass(frozen=True)
class MineOptions:
    limit: int = 3
    tries: int = 20
    since: datetime | None = None
    visible_tests: bool = False
    """Show every task's tests. Otherwise they are shown where a task would be unfair without."""
    hidden_tests: bool = False
    """Drop such tasks."""
    prompts: Literal["commit", "forge", "model"] = "commit"
    forge_api: str | None = None
    model: str | None = None
    upstream: str | None = None
    setup_cmd: str | None = None
    verify_cmd: str | None = None
    python: str | None = None
    repeats: int = 3
    max_lines: int = 500
    timeout_s: float = 120
    sandbox: str = "auto"
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.visible_tests and self.hidden_tests:
            raise InputError("give one of --visible-tests and --hidden-tests, not both")
        if self.forge_api and self.prompts != "forge":
            raise InputError("--forge-api needs --prompts forge")
        if (self.model or self.upstream) and self.prompts != "model":
            raise InputError("--model and --upstream need --prompts model")


def given_keys(options: MineOptions) -> TaskOptions:
    keys = {key: getattr(options, key) for key in ("setup_cmd", "verify_cmd", "python")}
    return validate(TaskOptions, keys, "trice suite mine")
