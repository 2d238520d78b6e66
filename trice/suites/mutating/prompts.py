"""Word a failure as someone would who has run the tests, but has not looked for the cause.

Tracebacks are left out, since the last line of one is often the very line that was changed.
"""

import json
import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from xml.etree import ElementTree

from trice.errors import InputError
from trice.formats.files import read_bytes
from trice.runner.executors.worker import WorkArea

MAX_TESTS_QUOTED = 3
_MAX_LINES, _MAX_WIDTH = 4, 200


def failure_messages(area: WorkArea) -> dict[str, str]:
    """From the report of the last run there, by the keys that grading gives the tests."""
    report = area.exchange / "junit.xml"
    try:
        content = read_bytes(report).replace(os.fsencode(f"{area.workspace.root}/"), b"")
        return dict(_in_jest(content) if content.startswith(b"{") else _in_junit(content))
    except InputError, SyntaxError, ValueError, KeyError, TypeError:
        return {}


def _in_junit(content: bytes) -> Iterator[tuple[str, str]]:
    for case in ElementTree.fromstring(content).iter("testcase"):
        for fault in (*case.findall("failure"), *case.findall("error")):
            yield f"{case.get('classname', '')}::{case.get('name', '')}", fault.get("message", "")


def _in_jest(content: bytes) -> Iterator[tuple[str, str]]:
    for file in json.loads(content)["testResults"]:
        for test in file["assertionResults"]:
            title = " > ".join([*test["ancestorTitles"], test["title"]])
            for message in test["failureMessages"][:1]:
                yield f"{file['name']}::{title}", re.split(r"\n\s+at ", message)[0]


def prompt_for(messages: Mapping[str, str]) -> str:
    """`messages` are by test id."""
    tests = sorted(messages)
    count = "One test fails" if len(tests) == 1 else f"{len(tests)} tests fail"
    parts = [f"Something in this project is broken. {count} that should pass."]
    for test in tests[:MAX_TESTS_QUOTED]:
        parts.append(f"{test[:_MAX_WIDTH]}\n{_quoted(messages[test])}".rstrip())
    if others := tests[MAX_TESTS_QUOTED:]:
        parts.append("\n".join(["These fail too:", *(test[:_MAX_WIDTH] for test in others)]))
    parts.append("Find the cause in the source code, and fix it. Do not edit the tests.")
    return "\n\n".join(parts).replace("\0", "")


def _quoted(message: str) -> str:
    """An object's address differs from run to run, and says nothing."""
    lines = [line for line in re.sub(r" at 0x[0-9a-f]+", "", message).splitlines() if line.strip()]
    return textwrap.indent("\n".join(line[:_MAX_WIDTH] for line in lines[:_MAX_LINES]), "    ")
