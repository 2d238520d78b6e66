"""Read a table of results as the task, verdict and cost of each run, by the name of its trace."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from trice.audit.measured import Result, run_key
from trice.errors import InputError
from trice.tables.cells import decimal_mark, name_in, number_in, verdict_in, whole
from trice.tables.reading import column_key, read_table


def read_results(path: Path) -> dict[str, Result]:
    """Return each row's result under the `run_key` of its `trace` cell.

    A row without that cell is named by its task, condition and replicate. Raises `InputError` for
    a cell that can't be read, and for two rows that give one run different results.
    """
    rows = []
    for place, row in read_table(path, ["task_id"]):
        if not isinstance(row, Mapping):
            raise InputError(f"{path}: {place}: should be an object with named columns")
        rows.append((f"{path}: {place}", {column_key(name): cell for name, cell in row.items()}))
    if not any(row.keys() & {"passed", "cost"} for _, row in rows):
        raise InputError(f"{path}: it needs rows with a column called 'passed' or 'cost'")
    mark = decimal_mark(row.get("cost") for _, row in rows)
    results: dict[str, Result] = {}
    for place, row in rows:
        task, condition, replicate, trace = (
            _cell(place, row, column, name_in)
            for column in ("task_id", "condition", "replicate", "trace")
        )
        if not task:
            raise InputError(f"{place}: task_id is empty")
        passed = _cell(place, row, "passed", verdict_in)
        cost = _cell(place, row, "cost", lambda cell: number_in(cell, mark, counted=False))
        name = trace or "_".join(filter(None, (task, condition, whole(replicate))))
        result = Result(task, passed, cost)
        if results.setdefault(run_key(name), result) != result:
            raise InputError(f"{place}: an earlier row has another result for the run {name!r}")
    return results


def _cell[T](place: str, row: Mapping[str, Any], column: str, read: Callable[[object], T]) -> T:
    value = row.get(column_key(column))
    try:
        return read(value)
    except ValueError as error:
        raise InputError(f"{place}: {column}: {value!r:.60} {error}") from None
