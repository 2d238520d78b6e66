"""A profile's or a script's folder is shown without any suite's answers."""

import json
import os
import shutil

import pytest

from tests.kit import BUGGY, FIX, FIXED, Lab, patch, write_files
from trice.formats.files import load
from trice.formats.suite import Suite
from trice.runner.executors.transfer import pack, unpack
from trice.runner.options import RunOptions
from trice.runner.plan.planning import resolve
from trice.runner.preparing import unchecked_spec
from trice.sandbox import answers

SPOILER = "SPOILER_4711"
SEARCH = "grep -rls 'SPOILE[R]_4711'"


@pytest.fixture
def crowded(lab):
    """A folder that holds another suite, and answers in the forms that they come in."""
    fix = patch("calc.py", BUGGY, f"{FIXED}# {SPOILER}\n")
    other = {"task_id": SPOILER, "repo": "later", "verify_cmd": "sh {{suite_dir}}/grade.sh"}
    other |= {"reference_patch": "oddly/named", "hidden_tests": "other-files/t.tests.patch"}
    files = {
        "other.json": json.dumps({"tasks": [other], "schema_version": "trice-suite/v1"}),
        "oddly/named": f"A note before the patch.\n{fix}",
        "other-files/t.tests.patch": fix,
        ".old/a/b/c/d/e/fix.txt": fix,
        "edits.json": json.dumps({"edits": [{"op": "write", "path": "a", "content": SPOILER}]}),
        "rows.jsonl": json.dumps({"instance_id": "a", "model_patch": fix}),
        "page.html": f"<html><title>TRICE report</title>{SPOILER}",
    }
    plain = ["later/calc.py", "grade.sh", "renamed.zip", "tasks/a/prompt.md", "tasks/a/seed/a.py"]
    plain += [f"harbor/{name}" for name in ("instruction.md", "task.toml", "solution/solve.sh")]
    plain += [f"a/b/c/d/unpacked/{name}" for name in ("plan.json", "inputs/0")]
    write_files(lab.root, files | dict.fromkeys(plain, SPOILER))
    write_files(lab.root, {"lib/fix.sh": FIX, "lib/notes.md": "Hello"})
    return lab


@pytest.mark.parametrize("by", ["profile", "script"])
def test_an_agent_reads_its_neighbours_and_no_other_suites_answers(crowded, bwrap, by):
    lab = crowded
    lab.write("run.sh", f'cd "${{0%/*}}"; {SEARCH} .; cat lib/notes.md "$@" 2>/dev/null')
    lab.write("check.sh", f"# {SPOILER}\ngrep -F + calc.py")
    named = "{{suite_dir}}/other-files/t.tests.patch {{suite_dir}}/a/b/c/d/unpacked/inputs/0"
    command = ["sh", "-c", f"sh {{{{suite_dir}}}}/run.sh {named}; . {{{{suite_dir}}}}/lib/fix.sh"]
    profile = {"adapter_profile": lab.write("profile.json", {"command": command})}
    agent = profile if by == "profile" else {"repair_cmd": command}
    lab.suite(verify_cmd="sh {{suite_dir}}/check.sh", **agent)
    assert lab.run("--sandbox", bwrap)["outcomes"]["trice"] == {"passed": 1}
    assert (lab.trial() / "agent.log").read_text() == "Hello"


@pytest.mark.parametrize("by", ["mount", "program"])
def test_a_folder_that_is_shown_for_another_reason_holds_no_suite(crowded, bwrap, by):
    lab, shell = Lab(crowded.root / "mine"), shutil.copy(shutil.which("sh"), crowded.root)
    script = f"cd {crowded.root}; cat lib/note?.md; {SEARCH} othe* oddly later tasks harbor a"
    lab.suite(
        repair_cmd=[shell if by == "program" else "sh", "-c", f"({script}); {FIX}"],
        mounts=[".."] if by == "mount" else None,
    )
    assert lab.run("--sandbox", bwrap)["outcomes"]["trice"] == {"passed": 1}
    assert (lab.trial() / "agent.log").read_text() == "Hello"


def test_code_under_test_reads_none_through_the_verifiers_folder(crowded, bwrap):
    crowded.write("check.sh", f'{SEARCH} --exclude=grade.sh "${{0%/*}}"; grep -qF + calc.py')
    crowded.suite(verify_cmd="sh {{suite_dir}}/check.sh")
    assert crowded.run("--sandbox", bwrap)["outcomes"]["trice"] == {"passed": 1}
    assert (crowded.trial() / "verifier.log").read_text() == ""


def test_an_agent_may_name_a_patch_of_its_own(lab, bwrap):
    lab.write("mine.patch", patch("calc.py", BUGGY, FIXED))
    lab.suite(repair_cmd="git apply {{suite_dir}}/mine.patch")
    assert lab.run("--sandbox", bwrap)["outcomes"]["trice"] == {"passed": 1}


def test_a_worker_is_sent_none(crowded):
    crowded.write("run.sh", ". lib/fix.sh")
    path = crowded.root / crowded.suite(repair_cmd="sh {{suite_dir}}/run.sh")
    plan, inputs = resolve(load(Suite, path), path, RunOptions(sandbox="none"))
    spec = unchecked_spec(plan, plan.tasks[0], inputs, frozenset(inputs.answers))
    folder = unpack(pack(spec, frozenset()), {}).settings.local["suite_dir"]
    shutil.rmtree(f"{folder}/repo", ignore_errors=True)
    sent = [os.path.relpath(f"{top}/{n}", folder) for top, _, ns in os.walk(folder) for n in ns]
    assert sorted(sent) == ["lib/fix.sh", "lib/notes.md", "run.sh"]


def test_what_is_too_large_to_search_is_hidden(tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "MOST_ENTRIES_SEARCHED", 2)
    write_files(tmp_path, {"run.sh": "", "deep/down": ""})
    assert answers.answers_in(str(tmp_path), frozenset()).likely == {f"{tmp_path}/deep"}
