"""Tasks whose bug is put into the source by `bug_patch`."""

import json

import pytest

from tests.kit import BUGGY, CALC, FIXED, commit, patch
from trice.claims.clusters import clusters_of, originals_of
from trice.formats.files import load
from trice.formats.plan import Plan

TIMES = "def add(a, b):\n    return a * b\n"


def two_bugs(lab, source="git", **keys):
    rev = commit(lab.root / "repo", CALC | {"calc.py": FIXED, "__pycache__/calc.pyc": FIXED})
    bugs = [
        {"bug_patch": lab.write(f"{n}.patch", patch("calc.py", FIXED, text))}
        for n, text in enumerate((BUGGY, TIMES))
    ]
    where = {"git": {"url": "repo", "rev": rev}} if source == "git" else {"repo": "repo"}
    lab.suite(*bugs, kind="mutation", prompt_from="failure", **where, **keys)


def test_bugs_in_one_source_are_distinct_tasks_of_one_repository(lab):
    two_bugs(lab, repair_cmd=None)
    assert lab.run()["outcomes"]["trice"] == {"passed": 2}
    plan = load(Plan, lab.out / "plan.json")
    assert {(task.kind, task.prompt_from) for task in plan.tasks} == {("mutation", "failure")}
    assert clusters_of(plan.tasks) == {"t0": "t0", "t1": "t0"}
    assert originals_of(plan) == {"t0": "t0", "t1": "t1"}
    assert "-    return a * b\n+    return a + b\n" in (lab.trial("t1") / "diff.patch").read_text()


def test_a_stranger_repeats_the_verdicts_from_the_original(lab, tmp_path_factory):
    two_bugs(lab)
    lab.run()
    env = {"TRICE_CACHE_DIR": str(tmp_path_factory.mktemp("another"))}
    lab.trice("verify", "out", "--rerun", "--sandbox", "none", "--source", "repo", env=env)


@pytest.mark.parametrize("source", ["git", "repo"])
def test_a_confined_agent_finds_the_original_nowhere(lab, bwrap, source):
    look = (
        'cat calc.py; grep -rl "a [+] b" . "$TRICE_CONTEXT_PATH" "${0%/*}" | sed "s/^/found /"; '
        f"git -C {lab.root}/repo show HEAD:calc.py"
    )
    lab.write("look.sh", look)
    two_bugs(lab, source, repair_cmd=["sh", "{{suite_dir}}/look.sh"])
    lab.run("--sandbox", bwrap, code=None)
    for condition in ("baseline", "trice"):
        said = (lab.trial("t0", condition) / "agent.log").read_text()
        assert "a - b" in said and "found " not in said and "a + b" not in said


def test_a_plan_without_the_keys_does_not_store_them(lab):
    lab.suite()
    lab.run()
    (task,) = json.loads((lab.out / "plan.json").read_text())["tasks"]
    assert not {"kind", "prompt_from"} & task.keys() and "bug" not in task["source"]


@pytest.mark.parametrize(
    ("text", "cause"), [(patch("calc.py", TIMES, FIXED), "does not apply"), ("", "changes nothing")]
)
def test_a_bug_that_cannot_be_put_in_is_refused(lab, text, cause):
    lab.suite({"bug_patch": lab.write("bug.patch", text)})
    assert f"tasks[0]: the bug's patch {cause}" in lab.refused()
