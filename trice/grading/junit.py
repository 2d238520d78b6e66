"""Read a JUnit report, or Jest's JSON, into one status per test."""

import json
import re
from pathlib import Path
from typing import Literal

Status = Literal["passed", "skipped", "failed"]
Report = dict[str, Status]
"""By `classname::name`."""

MAX_REPORT_BYTES = 256 * 2**20
_WORST_LAST: tuple[Status, ...] = ("passed", "skipped", "failed")


def add_result(report: Report, key: str, status: Status) -> None:
    """Of two results for one test, the worse counts."""
    report[key] = max(status, report.get(key, status), key=_WORST_LAST.index)


def read_report(path: Path, area: Path, xfails: Report | None = None) -> Report | None:
    """None where no report was written. One that can't be read holds no tests.

    An id may hold the path of the `area` where the tests ran, which differs from run to run.
    A test that failed as it was expected to counts as skipped, and is also entered in `xfails`.
    """
    if not path.is_file() or path.resolve() != path:
        return None
    from junitparser import JUnitXml, JUnitXmlError, Skipped, TestCase

    report: Report = {}
    try:
        if path.stat().st_size > MAX_REPORT_BYTES:
            return report
        with path.open("rb") as file:
            if file.read(1) == b"{":
                return _read_jest(path.read_bytes(), area)
        # Some runners put cases straight under the root, where a walk by suites misses them.
        for element in JUnitXml.fromfile(str(path))._elem.iter("testcase"):
            case = TestCase.fromelem(element)
            assert case is not None
            status: Status = "passed"
            if not all(isinstance(result, Skipped) for result in case.result):
                status = "failed"
            elif case.result:
                status = "skipped"
            key = f"{case.classname or ''}::{case.name or ''}".replace(str(area), "")
            add_result(report, key, status)
            if xfails is not None and any(each.type == "pytest.xfail" for each in case.result):
                xfails[key] = status
    except SyntaxError, JUnitXmlError, OSError, ValueError:
        return {}
    return report


def _read_jest(content: bytes, area: Path) -> Report:
    """Jest has no JUnit reporter of its own. Its tests are named as Vitest names them."""
    statuses: dict[str, Status] = {"passed": "passed", "failed": "failed"}
    report: Report = {}
    try:
        for file in json.loads(content)["testResults"]:
            name, tests = file["name"].removeprefix(f"{area}/workspace/"), file["assertionResults"]
            for test in tests:
                title = " > ".join([*test["ancestorTitles"], test["title"]]).replace(str(area), "")
                add_result(report, f"{name}::{title}", statuses.get(test["status"], "skipped"))
            if file["status"] == "failed" and all(test["status"] != "failed" for test in tests):
                report[f"::{name}"] = "failed"
    except KeyError, TypeError, AttributeError, RecursionError:
        return {}
    return report


class Lookup:
    """Finds a test by its exact id, in any of the spellings that runners use."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._aliases: Report = {}
        for key, status in report.items():
            group, _, name = key.partition("::")
            for alias in (name, f"{group}.{name}", f"{name} ({group})", f"{name} ({group}.{name})"):
                add_result(self._aliases, alias, status)
            for alias in _as_swebench_lists(key):
                add_result(self._aliases, alias, status)

    def status(self, test_id: str) -> Status | None:
        ids = (test_id, _as_key(test_id))
        found = (each.get(one) for each in (self._report, self._aliases) for one in ids)
        return next(filter(None, found), None)


def _as_swebench_lists(key: str) -> set[str]:
    """Its parsers cut a parameter that is a path down to the last part, and number two enums."""
    name, bracket, parameters = key.partition("[")
    if not bracket:
        return set()
    shortened = re.sub(r"^/(?!/)[^*]*(/[^/*]*)$", r"\1", parameters)
    numbered = parameters.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3")
    return {f"{name}[{each}" for each in (shortened, numbered)} - {key}


def _as_key(node_id: str) -> str:
    """`a/b.py::C::d[e]` is reported as `a.b.C::d[e]`."""
    path, bracket, parameters = node_id.partition("[")
    file, *inner = path.split("::")
    *groups, name = re.sub(r"\.py$", "", file).replace("/", "."), *inner
    return f"{'.'.join(groups)}::{name}{bracket}{parameters}"
