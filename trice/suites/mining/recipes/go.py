"""Go: a module's packages, tested by `go test`."""

import posixpath
import re
from collections.abc import Sequence
from datetime import date

from trice.formats.suite import TaskOptions
from trice.workspace.snapshot import Snapshot, parents

TESTS = re.compile(r"^(?!(.*/)?(testdata|vendor)/).*_test\.go$")
# Compiling the standard library takes longer than most tests, so the set-up does it, along with
# the dependencies. The project's own packages are left out, since commits share this cache.
_SETUP = (
    'export GOCACHE="$XDG_CACHE_HOME/go-dependencies" && go mod download'
    " && go build testing testing/internal/testdeps $(go list -e -deps -test"
    " -f '{{if not (or .Error .ForTest (and .Module .Module.Main))}}{{.ImportPath}}{{end}}' ./...)"
    ' && cp -R "$GOCACHE" "$TRICE_ENV/go-build"'
)


def recipes(
    snapshot: Snapshot, day: date, version: str | None, tests: Sequence[str]
) -> list[TaskOptions]:
    """Whole packages are run, since a test file can't be compiled without its neighbours."""
    folders = ["", *parents(tests[0])] if tests else [""]
    modules = [folder for folder in folders if posixpath.join(folder, "go.mod") in snapshot.entries]
    if not modules:
        return []
    module = modules[-1]
    inside = (path for path in tests if not module or path.startswith(f"{module}/"))
    packages = {posixpath.relpath(posixpath.dirname(path) or ".", module or ".") for path in inside}
    names = sorted(name if name == "." else f"./{name}" for name in packages) or ["./..."]
    setup = ("sh", "-c", f'cd "$0" && {_SETUP}', module) if module else ("sh", "-c", _SETUP)
    # Today's `vet` refuses code that was right in its day.
    verifier = ("go", "test", *(("-C", module) if module else ()), "-v", "-vet=off", *names)
    env = {"GOMODCACHE": "{{env}}/go", "GOFLAGS": "-modcacherw"}
    return [TaskOptions(setup_cmd=setup, verify_cmd=verifier, env=env)]
