"""The ledger of `trice proxy`: a line of JSON for each call, with no text of any conversation.

A ledger is a folder. Each proxy appends to a file of its own there, and begins a new one each day,
so several can run at once with no lock.
"""

import os
import secrets
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import AwareDatetime, ConfigDict, Field, ValidationError

from trice.formats.base import Count, Document
from trice.formats.files import write_all
from trice.formats.metering import Api, Cost, Dollars, Failure, Part, Usage

LEDGER_VERSION = "trice-ledger/v1"
"""The `schema_version` that every line begins with."""


class LedgerEntry(Document):
    """One call to a model. Requests that are never billed, such as token counts, are left out."""

    schema_name: ClassVar[str] = "ledger-entry"
    # A proxy of a later release may write to the same folder.
    model_config = ConfigDict(extra="ignore")

    schema_version: Literal["trice-ledger/v1"] = "trice-ledger/v1"
    time: AwareDatetime = Field(description="When the request arrived.")
    api: Api | None = Field(None, description="Null for a path that the meter does not know.")
    model: str | None = Field(
        None, description="The one that answered, else the one asked for, with any special terms."
    )
    usage: Usage | None = Field(None, description="Null where it never arrived; zero if refused.")
    hour_writes: Count = Field(0, description="How many of the cache writes last an hour.")
    cost: Cost | None = Field(None, description="Null where the usage or the price is unknown.")
    parts: tuple[Part, ...] = Field((), description="Where several models ran within the call.")
    failure: Failure | None = None
    policy: str | None = Field(None, description="What the proxy was set to change, if anything.")
    cost_without_policy: Dollars | None = Field(
        None, description="An estimate, which may be below `cost`. Null where there is none."
    )
    agent: str | None = Field(None, description="The program that the proxy started.")
    project: str | None = Field(None, description="The folder that it was started in.")
    session: str | None = Field(
        None, description="The agent's own id for its session, which its log holds too."
    )
    conversation: str | None = Field(
        None, description="A digest that one conversation's calls share. A sub-agent has its own."
    )
    response_id: str | None = Field(
        None, description="The provider's id of the reply: `message.id` in Claude Code's log."
    )
    request_id: str | None = Field(
        None, description="The provider's id of the request: `requestId` in Claude Code's log."
    )


class LedgerWriter:
    """Appends to this proxy's own file in `folder`. Only the user can read it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._name = secrets.token_hex(8)

    def append(self, entry: LedgerEntry) -> None:
        """Raises `OSError` if the line can't be written, as on a full disk."""
        line = entry.model_dump_json(exclude_none=True).encode() + b"\n"
        path = self.folder / f"{entry.time.astimezone(UTC):%Y-%m-%d}-{self._name}.jsonl"
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            write_all(descriptor, line)
        except OSError:
            # The file may now end in half a line, which would spoil the next one.
            self._name = secrets.token_hex(8)
            raise
        finally:
            os.close(descriptor)


@dataclass
class LedgerFile:
    """What was read of one file."""

    entries: list[LedgerEntry] = field(default_factory=list)
    bad_lines: int = 0
    end: int = 0
    """The offset after the last whole line, from which to read what is appended later."""


def ledger_files(folder: Path) -> list[Path]:
    """The files of a ledger, oldest day first. A folder that does not exist has none."""
    return sorted(folder.glob("*.jsonl"))


def is_ledger(start: bytes) -> bool:
    """Whether a file that begins with these bytes belongs to a ledger."""
    return LEDGER_VERSION.encode() in start[:64]


def read_ledger(path: Path, offset: int = 0) -> LedgerFile:
    """Read a file from `offset` on. Bad lines are counted, and don't stop the rest.

    A last line that is cut short is no fault, since a proxy may be writing it.
    """
    found = LedgerFile(end=offset)
    with path.open("rb") as file:
        file.seek(offset)
        for line in file:
            try:
                found.entries.append(LedgerEntry.model_validate_json(line.decode("utf-8-sig")))
            except ValidationError, UnicodeDecodeError:
                if not line.endswith(b"\n"):
                    break
                found.bad_lines += bool(line.strip())
            found.end += len(line)
    return found
