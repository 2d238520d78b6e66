"""What the person who starts a run chooses, over and above the suite."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class RunOptions:
    out_dir: Path | None = None
    replicates: int | None = None
    rounds: int | None = None
    user_feedback: str | None = None
    jobs: int | None = None
    sandbox: str = "auto"
    upstream: str | None = None
    model: str | None = None
    adapter_profile: str | None = None
    rehearse: bool = False
    stop_early: bool = False
    protocol: Path | None = None
    max_cost: float | None = None
    scheduler: str | None = None
