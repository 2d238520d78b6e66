"""What a condition changes about its agent: from the baseline's keys, onto the profile's."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import tomlkit

from trice.errors import InputError
from trice.formats.adapters import Profile
from trice.formats.condition import Condition


class Additions(NamedTuple):
    args: tuple[str, ...] = ()
    files: tuple[tuple[str, str], ...] = ()
    mounts: tuple[str, ...] = ()


def starting_from(baseline: Condition, own: Condition) -> Condition:
    """`own`, with the baseline's value wherever it names none."""
    start = baseline
    if own.adapter_profile not in (None, baseline.adapter_profile):
        # These were written for another program.
        start = baseline.model_copy(update={"args": None, "files": {}, "without_tools": None})
    return own.model_copy(
        update={
            "model": own.model or start.model,
            "upstream": own.upstream or start.upstream,
            "args": start.args if own.args is None else own.args,
            "without_tools": (start if own.without_tools is None else own).without_tools,
            "files": start.files | own.files,
            "mounts": tuple(dict.fromkeys((*start.mounts, *own.mounts))),
            "workspace_files": start.workspace_files | own.workspace_files,
            "prompt": own.prompt if "prompt" in own.model_fields_set else start.prompt,
            "proxy": own.proxy if "proxy" in own.model_fields_set else start.proxy,
        }
    )


def with_additions(profile: Profile, additions: Additions) -> Profile:
    files = dict(profile.files)
    for name, text in additions.files:
        files[name] = _merged_text(name, files[name], text) if name in files else text
    return profile.model_copy(
        update={
            "command": (*profile.command, *additions.args),
            "files": files,
            "mounts": (*profile.mounts, *additions.mounts),
        }
    )


def _merged_text(name: str, first: str, second: str) -> str:
    """A profile's settings send its agent to the meter, so they are added to and not replaced."""
    try:
        if name.endswith(".toml"):
            return tomlkit.dumps(_merged(*(tomlkit.parse(t).unwrap() for t in (first, second))))
        if name.endswith(".json"):
            return json.dumps(_merged(json.loads(first), json.loads(second)), ensure_ascii=False)
    except ValueError as error:
        raise InputError(f"files: {name} can't be merged with the profile's: {error}") from None
    return second


def _merged(first: Any, second: Any) -> Any:
    if not (isinstance(first, Mapping) and isinstance(second, Mapping)):
        return second
    return {**first, **{key: _merged(first.get(key), value) for key, value in second.items()}}
