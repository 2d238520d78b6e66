"""A Claude Code hook that leaves the advice of `trice cost` when a session ends.

It prints nothing to Claude Code and writes only to TRICE's own folder, so it can't change a prompt.
In a settings file, only TRICE's own entry under `hooks.SessionEnd` is added or removed.
"""

import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import platformdirs

from trice.cost import words
from trice.cost.gathering import report_for
from trice.cost.sources import claude_folders
from trice.errors import InputError
from trice.formats.files import parse_json, read_text, write_atomically
from trice.traces.finding import files_under

_EVENT = "SessionEnd"
_ARGUMENTS = "-m trice hook run"
_TIMEOUT_S = 30
_KEPT = 200
"""The advice of so many sessions is kept."""


def settings_file(scope: str) -> Path:
    """`local` is this project's file that is not committed, since the hook names this Python."""
    if scope == "user":
        return claude_folders()[0] / "settings.json"
    return Path.cwd() / ".claude" / "settings.local.json"


def install(path: Path) -> None:
    settings, text = _read(path)
    _take_out(settings)
    # With -P, a folder named `trice` in the user's project is not imported in place of this one.
    command = f"{shlex.quote(sys.executable)} -P {_ARGUMENTS}"
    hook = {"type": "command", "command": command, "timeout": _TIMEOUT_S}
    settings.setdefault("hooks", {}).setdefault(_EVENT, []).append({"hooks": [hook]})
    _write(path, settings, text)


def remove(path: Path) -> bool:
    """Says whether the hook was there."""
    settings, text = _read(path)
    if was_there := _take_out(settings):
        _write(path, settings, text)
    return was_there


def advice_folder() -> Path:
    return platformdirs.user_data_path("trice") / "advice"


def advice_files() -> list[Path]:
    """Oldest first."""
    return sorted(advice_folder().glob("*.txt"), key=lambda file: file.stat().st_mtime_ns)


def leave_advice(event: bytes) -> None:
    """`event` is what Claude Code gives the hook. A session that made no call leaves nothing."""
    match parse_json(event, "the hook's input"):
        case {"transcript_path": str(name)} if Path(name).name:
            transcript = Path(name).expanduser()
        case _:
            raise InputError("the hook's input has no transcript_path; Claude Code runs this")
    # Subagents' logs are in a folder of the same name.
    report = report_for([transcript, *files_under(transcript.with_suffix(""))])
    for ceiling in report.ceilings:
        ceiling.monthly = None  # One session says nothing of a month.
    if not report.totals.tokens:
        return
    lines = [
        f"Session {transcript.stem} in {report.by_project[0].name}",
        *words.summary(report),
        "",
    ]
    advice_folder().mkdir(0o700, parents=True, exist_ok=True)
    text = "\n".join(lines).encode(errors="replace")
    write_atomically(advice_folder() / f"{transcript.stem}.txt", text)
    for old in advice_files()[:-_KEPT]:
        old.unlink(missing_ok=True)


def _read(path: Path) -> tuple[dict[str, Any], str]:
    text = read_text(path) if path.exists() else ""
    settings = parse_json(text, path) if text.strip() else {}
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not isinstance(hooks.get(_EVENT, []), list):
        raise InputError(
            f"{path}: not in the shape of Claude Code's settings, so it is left as it is"
        )
    return settings, text


def _take_out(settings: dict[str, Any]) -> bool:
    """Remove TRICE's hook, and whatever held nothing else. Says whether it was there."""
    groups, found = settings.get("hooks", {}).get(_EVENT, []), False
    for group in list(groups):
        match group:
            case {"hooks": list(hooks)} if any(map(_is_ours, hooks)):
                found, group["hooks"] = True, [hook for hook in hooks if not _is_ours(hook)]
                if not group["hooks"]:
                    groups.remove(group)
    if found and not groups:
        del settings["hooks"][_EVENT]
        if not settings["hooks"]:
            del settings["hooks"]
    return found


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and str(hook.get("command")).endswith(f" {_ARGUMENTS}")


def _write(path: Path, settings: dict[str, Any], before: str) -> None:
    """A link stays a link, and the file keeps its indentation and who may read it."""
    indent = found[0] if (found := re.search(r"(?m)^[ \t]+(?=\")", before)) else "  "
    text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete_on_close=False) as partial:
        partial.write(text.encode(errors="backslashreplace"))
        partial.close()
        if path.exists():
            shutil.copymode(path, partial.name)
        os.replace(partial.name, path)
