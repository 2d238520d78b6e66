"""The JSON records in a file: one document, the items of a list, or one on each line.

Agents append to their logs from several processes and are killed as they write. So a line may hold
two records, or part of one. What is whole is kept, and the rest is reported.
"""

import codecs
import json
import re
from pathlib import Path
from typing import Any

import msgspec

from trice.errors import InputError
from trice.formats.files import parse_json, read_bytes

_MOST_TRIES = 20
"""Places in one torn line at which a whole record is looked for."""
_RECORD_START = re.compile(r'(?<![:,\[ \\])\{"')
_DECODER = json.JSONDecoder()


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


def bad_lines(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 1:,} more are" if numbers[1:] else " is"
    return f"line {numbers[0]}{more} not a valid record; the other lines were read"


def salvaged(line: bytes) -> tuple[list[Any], bool]:
    """The whole records in a line that is not one, and whether they are all that it holds."""
    text = line.decode(errors="replace").lstrip("\ufeff\0").strip()
    found, start, failures = [], 0, 0
    while start < len(text) and failures < _MOST_TRIES:
        try:
            record, start = _DECODER.raw_decode(text, start)
        except ValueError, RecursionError:
            failures += 1
            following = _RECORD_START.search(text, start + 1)
            start = following.start() if following else len(text)
        else:
            found.append(record)
            start += text.startswith(" ", start)
    records = [_encodable(record) for record in found if isinstance(record, dict)]
    return records, not failures and len(records) == len(found)


def _decoded(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        # The standard decoder also takes NaN, and half of a surrogate pair.
        return _encodable(json.loads(data.decode()))


def _encodable(value: Any) -> Any:
    """A recorder that cuts a string inside an emoji leaves half a pair, which UTF-8 can't hold."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _refuse(path: Path, data: bytes, line: int | None) -> None:
    """Raise the error that names the place: in one line, or in the file as a whole."""
    if line:
        data = b"\n" * (line - 1) + data.split(b"\n")[line - 1]
    try:
        parse_json(data.decode(), path)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8; save it as UTF-8") from None
    raise InputError(f"{path}: line {line or 1} is not a JSON object")
