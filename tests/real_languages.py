"""Mining with each language's real tools, and no command given. npm's registry is needed."""

import json
import shutil
import subprocess

import pytest

from tests.kit import commit, write_files

MESSAGE = (
    "Adding two numbers gives their difference\n\nWhen add is called with two and three, it "
    "returns minus one. It should return five, and likewise the sum of any other two numbers."
)


def mined(lab, tool, before, after):
    """Also runs the task, with the reference patch in one condition and nothing in the other."""
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    commit(lab.root / "calc", before)
    commit(lab.root / "calc", after, MESSAGE)
    lab.trice("suite", "mine", "calc", "--out", "suite.json", "--repeats", 2)
    suite = json.loads((lab.root / "suite.json").read_text())
    (task,) = suite["tasks"]
    fix = (lab.root / task["reference_patch"]).read_text()
    agent = ["sh", "-c", '[ "$TRICE_CONDITION" = baseline ] || printf %s "$0" | git apply', fix]
    del suite["adapter_profile"]
    lab.write("suite.json", suite | {"repair_cmd": agent})
    assert lab.run()["outcomes"] == {"baseline": {"failed": 1}, "trice": {"passed": 1}}
    assert task["hidden_tests"]
    return task["fail_to_pass"], task["pass_to_pass"]


def test_go(lab):
    code = "package calc\n\nfunc Add(a, b int) int { return a - b }\n"
    test = "func Test{}(t *testing.T) {{ if Add(2, {}) != {} {{ t.Fail() }} }}\n"
    old = 'package calc\n\nimport "testing"\n' + test.format("Zero", 0, 2)
    before = {"go.mod": "module calc\n\ngo 1.20\n", "calc.go": code, "calc_test.go": old}
    after = {"calc.go": code.replace("-", "+"), "calc_test.go": old + test.format("Sum", 3, 5)}
    assert mined(lab, "go", before, after) == (["calc::TestSum"], ["calc::TestZero"])


def test_rust_with_its_tests_inside_the_source(lab):
    code = "pub fn add(a: i32, b: i32) -> i32 {{ a {} b }}\n\n#[cfg(test)]\nmod tests {{\n{}}}\n"
    zero = "#[test] fn zero() { assert_eq!(super::add(2, 0), 2); }\n"
    both = zero + "#[test] fn sum() { assert_eq!(super::add(2, 3), 5); }\n"
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    before = {"Cargo.toml": manifest, "src/lib.rs": code.format("-", zero)}
    found = mined(lab, "cargo", before, {"src/lib.rs": code.format("+", both)})
    assert found == (["calc/src/lib.rs::tests::sum"], ["calc/src/lib.rs::tests::zero"])


@pytest.mark.parametrize(
    ("runner", "manager", "lock"),
    [
        ("node --test", "yarn@1", "install"),
        ("node --test", "@yarnpkg/cli-dist@4", "install --mode=update-lockfile"),
        ("vitest", "pnpm@10", "install --lockfile-only"),
        ("jest", "npm", "install --package-lock-only"),
    ],
)
def test_javascript(lab, runner, manager, lock):
    if not shutil.which("npx"):
        pytest.skip("Node.js is not installed")
    needs = {"is-number": "7.0.0", "prettier": "3"} | ({} if " " in runner else {runner: "*"})
    package = {"name": "calc", "scripts": {"test": runner}, "devDependencies": needs}
    write_files(lab.root / "calc", {"package.json": json.dumps(package)})
    write_files(lab.root / "calc", {".gitignore": "node_modules\n.yarn\n"})
    program = "yarn" if "yarn" in manager else manager.partition("@")[0]
    command = f"npx --yes --package={manager} -c '{program} {lock}'"
    variable = "YARN_NPM_REGISTRY_SERVER" if "cli-dist" in manager else "YARN_REGISTRY"
    settings = f'export CI= {variable}="$(npm config get registry)"'
    subprocess.run(f"{settings}; {command}", shell=True, cwd=lab.root / "calc", check=True)
    head = {"node --test": "const { test } = require('node:test')", "jest": ""}
    old = head.get(runner, "import { test } from 'vitest'")
    old += "\nconst assert = require('assert'), add = require('./calc.js')\nrequire('is-number')\n"
    old += "test('zero', () => { assert.equal(add(2, 0), 2) })\n"
    new = old + "test('sum', () => { assert.equal(add(2, 3), 5) })\n"
    code = "module.exports = (a, b) => a - b\n"
    before = {"calc.js": code, "calc.test.js": old}
    found = mined(lab, "npm", before, {"calc.js": code.replace("-", "+"), "calc.test.js": new})
    group = "test" if " " in runner else "calc.test.js"
    assert found == ([f"{group}::sum"], [f"{group}::zero"])
    setup = json.loads((lab.root / "suite.json").read_text())["tasks"][0]["setup_cmd"][-1]
    assert f"{program} install" in setup and "devDependencies[prettier]" in setup
    assert "--before" not in setup
