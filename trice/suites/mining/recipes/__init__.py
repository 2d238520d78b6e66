"""Work out how to install a project, and how to run its tests with a result for each.

A language is a module with `TESTS`, a pattern for the files that its runner takes, and `recipes`.
"""

from collections.abc import Sequence
from datetime import date

from trice.formats.suite import TaskOptions
from trice.grading.protection import is_test_path
from trice.suites.mining.recipes import go, node, python, rust
from trice.suites.mining.recipes.python import (
    install_command,
    needed_options,
    pytest_command,
    pytest_modules,
)
from trice.workspace.snapshot import Snapshot

__all__ = [
    "install_command",
    "needed_options",
    "pytest_command",
    "pytest_modules",
    "recipes",
    "runnable_tests",
]

_LANGUAGES = (python, node, go, rust)


def runnable_tests(paths: Sequence[str]) -> list[str]:
    """Those of these test files that a known runner takes, as against fixtures and helpers."""
    return [path for path in paths if any(each.TESTS.search(path) for each in _LANGUAGES)]


def recipes(
    snapshot: Snapshot, day: date, version: str | None, tests: Sequence[str] = ()
) -> list[TaskOptions]:
    """Set-ups with their verifiers, to be tried in turn. Empty if no known runner fits.

    Each has `setup_cmd`, `verify_cmd`, and where it needs them `python` and `env`. The verifier
    runs the files in `tests`, or else all of the project's tests. The language is the one that
    most of those are written in. `day` is the commit's, and `version` that of its last release.
    """
    paths = tests or list(filter(is_test_path, snapshot.entries))
    if not tests and "Cargo.toml" in snapshot.entries:
        paths = [*paths, "src/lib.rs"]
    own = {each: list(filter(each.TESTS.search, paths)) for each in _LANGUAGES}
    for language in sorted(_LANGUAGES, key=lambda each: -len(own[each])):
        if own[language] or not any(own.values()):
            chosen = own[language] if tests else ()
            if found := list(language.recipes(snapshot, day, version, chosen)):
                return found
    return []
