import json

import pytest

from tests.kit import BUGGY, CALC, FIXED, commit, patch

ROW = {
    "instance_id": "a__calc.0a1b2c3d.func_pm_op_change__k2",
    "repo": "swesmith/a__calc.0a1b2c3d",
    "patch": patch("calc.py", FIXED, BUGGY),
    "FAIL_TO_PASS": ["tests/test_calc.py::test_add"],
    "PASS_TO_PASS": [],
    "image_name": "example/calc",
    "problem_statement": "Sums come out too small.",
}


def imported(lab, *rows):
    done = lab.trice("suite", "import", lab.write("rows.json", rows), "--out=suite.json", "--json")
    return json.loads((lab.root / "suite.json").read_text())["tasks"], json.loads(done.stdout)


def test_the_patch_is_the_bug_and_its_reverse_is_the_fix(lab):
    commit(lab.root / "mirror", CALC | {"calc.py": FIXED})
    (task,), _ = imported(lab, ROW | {"repo": str(lab.root / "mirror")})
    assert (task["kind"], task["prompt_from"]) == ("mutation", "model")
    del task["setup_cmd"]
    lab.write("suite.json", {"schema_version": "trice-suite/v1", "tasks": [task]})
    assert lab.run()["outcomes"]["trice"] == {"passed": 1}
    diff = (lab.trial(task["task_id"]) / "diff.patch").read_text()
    assert "-    return a - b\n+    return a + b\n" in diff


@pytest.mark.parametrize("more", [{}, {"base_commit": "0" * 40}])
def test_a_row_with_no_statement_is_told_by_its_failing_tests(lab, more):
    (task,), _ = imported(lab, ROW | more | {"problem_statement": ""})
    assert task["git"] == {"url": f"https://github.com/{ROW['repo']}.git", "rev": "HEAD"}
    assert task["prompt_from"] == "failure" and ROW["FAIL_TO_PASS"][0] in task["prompt"]
    assert "bug_patch" in task and "reference_patch" not in task


def test_a_row_of_another_language_is_skipped_by_name(lab):
    tasks, said = imported(lab, ROW, ROW | {"instance_id": "go", "FAIL_TO_PASS": ["TestAdd"]})
    assert len(tasks) == 1 and "SWE-smith" in said["skipped"]["go"]
