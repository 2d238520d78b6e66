"""The JSON records in a file: one document, the items of a list, or one on each line."""

import codecs
import json
from pathlib import Path
from typing import Any

import msgspec

from trice.errors import InputError
from trice.formats.files import parse_json, read_bytes
from trice.traces.lines import bad_lines, encodable, salvaged


def read_records(path: Path, skipped: list[str] | None = None) -> list[Any]:
    """Without `skipped`, a bad line is an error. With it, one note there names the bad lines."""
    data = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    if not data.strip():
        raise InputError(f"{path}: the file is empty")
    try:
        whole = _decoded(data)
    except ValueError:
        pass
    else:
        return whole if isinstance(whole, list) else [whole]
    records, bad = [], []
    for number, line in enumerate(data.split(b"\n"), 1):
        try:
            records += [msgspec.json.decode(line)] if line.strip() else []
        except ValueError:
            found, is_whole = salvaged(line)
            records += found
            bad += [] if is_whole else [number]
            if bad == [number] and (skipped is None or line.strip() in (b"{", b"[")):
                _refuse(path, data, number if records else None)
    if bad and not any(isinstance(record, dict) for record in records):
        _refuse(path, data, None)
    if bad and skipped is not None:
        skipped.append(f"{path}: {bad_lines(bad)}")
    return records


def _decoded(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        # The standard decoder also takes NaN, and half of a surrogate pair.
        return encodable(json.loads(data.decode()))


def _refuse(path: Path, data: bytes, line: int | None) -> None:
    """Raise the error that names the place: in one line, or in the file as a whole."""
    if line:
        data = b"\n" * (line - 1) + data.split(b"\n")[line - 1]
    try:
        parse_json(data.decode(), path)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8; save it as UTF-8") from None
    raise InputError(f"{path}: line {line or 1} is not a JSON object")
