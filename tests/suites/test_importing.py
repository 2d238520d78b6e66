import json

import pytest

from tests.kit import BUGGY, CALC, FIX, FIXED, SHARED_DATA, commit, patch, write_files
from trice.errors import InputError
from trice.suites.importing.dockerfiles import without_installs
from trice.suites.importing.swebench import import_rows
from trice.suites.writing import SuiteWriter

OUT = ("--out", "suite.json")
TESTS = '''import unittest
from calc import add

class Sums(unittest.TestCase):
    def test_sum(self):
        """Two and three."""
        with self.subTest():
            self.assertEqual(add(2, 3), 5)

    def test_zero(self):
        self.assertEqual(add(2, 0), 2)
'''
RUNTESTS = "import sys, unittest\nunittest.main(None, argv=['', *sys.argv[3:]])\n"
ROW = {
    "instance_id": "a__calc-1",
    "repo": "a/calc",
    "base_commit": "0" * 40,
    "problem_statement": "Sum.",
    "patch": patch("calc.py", BUGGY, FIXED),
    "test_patch": patch("tests/test_sums.py", None, TESTS),
}


def imported(lab, text):
    path = lab.root / lab.write("rows.jsonl", text)
    return import_rows(path, lambda _: True, SuiteWriter(lab.root / "suite.json"))


def edit_suite(lab, change):
    suite = json.loads((lab.root / "suite.json").read_text())
    del suite["adapter_profile"]
    change(suite["tasks"][0])
    lab.write("suite.json", suite)


@pytest.mark.parametrize("encode", [list, json.dumps, repr])
@pytest.mark.parametrize("wrap", ["{0}\r\n\r\n", "\ufeff[\n{0}]", '{{"id": {0}}}'])
def test_every_encoding_of_rows_and_test_lists_gives_the_same_task(lab, encode, wrap):
    tests = ["tests/a.py::test_b[it's]", "tests/a.py::test_c[cut"]
    tests += [f"tests/a.py::test_d[{top}/a.py]" for top in ("/testbed", "/n/p-swe-bench/temp")]
    found = imported(lab, wrap.format(json.dumps(ROW | {"FAIL_TO_PASS": encode(tests)})))
    assert found.tasks[0].fail_to_pass == (tests[0],)
    assert found.tasks[0].verify_cmd[-1] == "tests/a.py"
    assert "FAIL_TO_PASS: ids that are cut off" in found.not_carried["a__calc-1"][-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "line 2: instance_id: 'a__calc-1' is repeated"),
        ({"instance_id": "../a"}, "line 2: instance_id: String should match"),
        ({"PASS_TO_PASS": "[open("}, "line 2: pass_to_pass: should be a list of tests"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(lab, change, message):
    with pytest.raises(InputError, match=message):
        imported(lab, f"{json.dumps(ROW)}\n{json.dumps(ROW | change)}\n")
    assert not (lab.root / "suite-files").exists()


@pytest.mark.parametrize(
    ("repo", "fails", "passes"),
    [
        ("django/django", "Two and three.", "test_zero (test_sums.Sums)"),
        ("sympy/sympy", "test_sum", "test_zero"),
    ],
)
def test_ids_of_other_runners_are_graded_and_diffs_are_exported(lab, repo, fails, passes):
    rev = commit(lab.root / "calc", CALC | {"tests/runtests.py": RUNTESTS})
    row = ROW | {"repo": repo, "FAIL_TO_PASS": [fails], "PASS_TO_PASS": [passes]}
    lab.trice("suite", "import", *OUT, lab.write("rows.json", [row]))
    local = {"git": {"url": "calc", "rev": rev}, "setup_cmd": None, "python": None}
    agent = ["sh", "-c", f'[ "$TRICE_CONDITION" = baseline ] || {FIX}']
    edit_suite(lab, lambda task: task.update(local, repair_cmd=agent))
    assert lab.run()["outcomes"] == {"baseline": {"failed": 1}, "trice": {"passed": 1}}
    lab.trice("suite", "export", "out")
    baseline, trice = (json.loads(p.read_text()) for p in sorted(lab.root.glob("predictions/*")))
    assert (baseline["instance_id"], baseline["model_patch"]) == ("a__calc-1", "")
    assert "+    return a + b\n" in trice["model_patch"]


def test_every_row_of_swe_bench_lite_imports(lab):
    if not (rows := SHARED_DATA / "swebench" / "lite.jsonl").exists():
        pytest.skip("the shared data is not here")
    report = json.loads(lab.trice("suite", "import", *OUT, rows, "--json").stdout)
    assert (report["tasks"], report["skipped"]) == (len(rows.read_bytes().splitlines()), {})


def test_a_harbor_task_is_graded_by_its_reward_and_its_losses_are_listed(lab):
    script = (
        "apt-get install -y curl\n"
        "grep -qf /tests/wanted /app/lib/calc.py\n"
        "echo $((1 - $?)) > /logs/verifier/reward.txt\n"
    )
    task = {
        "instruction.md": "<!-- canary GUID 1 -->\nFix /app/lib/calc.py.",
        "task.toml": "[verifier]\ntimeout_sec = 30\n[environment]\ncpus = 2",
        "environment/Dockerfile": "FROM debian\nWORKDIR /app\nCOPY code \\\n ./lib\nRUN make",
        "environment/code/calc.py": BUGGY,
        "tests/test.sh": script,
        "tests/wanted": "a + b",
    }
    write_files(lab.root / "harbor/sum", task)
    write_files(lab.root / "harbor/long", {"task.toml": '[[steps]]\nname = "a"'})
    report = json.loads(lab.trice("suite", "import", *OUT, "harbor", "--json").stdout)
    assert report["skipped"] == {"long": "it has several steps"}
    assert report["not_carried"]["sum"] == [
        "task.toml: environment.cpus",
        "Dockerfile: FROM debian",
        "Dockerfile: RUN make",
        "test.sh: apt-get install -y curl",
    ]
    agent = f'cd lib; [ "$TRICE_CONDITION" = trice ] && {FIX} || echo >> calc.py'
    edit_suite(lab, lambda task: task.update(repair_cmd=["sh", "-c", agent]))
    assert lab.run()["outcomes"] == {"baseline": {"failed": 1}, "trice": {"passed": 1}}
    assert lab.read("plan.json")["tasks"][0]["prompt"] == "Fix ./lib/calc.py."


def test_what_a_test_script_installs_moves_to_the_set_up():
    script = "pip install -q six >/dev/null\nuvx \\\n -p 3.13 -w pytest -w a==1 pytest /tests -rA\n"
    rewritten, packages, _ = without_installs(script)
    assert (rewritten, set(packages)) == (
        ":\npython -m pytest /tests -rA\n",
        {"six", "pytest", "a==1"},
    )


def test_the_commands_beside_an_install_still_run():
    script = "apt-get update && pip install 'a; os_name>\"a\"' six; pytest /tests || echo 0\n"
    assert without_installs(script) == (
        ": && :; pytest /tests || echo 0\n",
        ['a; os_name>"a"', "six"],
        ["apt-get update"],
    )


@pytest.mark.parametrize(
    ("commands", "rev", "lost"),
    [
        ("git clone --depth 1 -b v1 'URL' .", "v1", []),
        ("git clone --branch=v1 URL /app && git clone URL2 /opt/b", "v1", ["git clone URL2"]),
        (
            "git clone URL2 /opt/b && git clone URL . && git checkout -q v2",
            "v2",
            ["git clone URL2"],
        ),
        ("git clone URL . && git -C /opt/b checkout v3", "HEAD", ["no revision", "-C /opt/b"]),
        ("git clone URL && cd a && git reset --hard v4", "v4", ["/app/a"]),
    ],
)
def test_a_clone_keeps_its_revision_or_the_loss_is_listed(lab, commands, rev, lost):
    def filled(text):
        return text.replace("URL2", "https://h.invalid/b").replace("URL", "https://h.invalid/a.git")

    docker = f"FROM python:3.11\nWORKDIR /app\nRUN {filled(commands)}"
    task = {"instruction.md": "Fix.", "task.toml": "", "tests/test.sh": "true"}
    write_files(lab.root / "sum", task | {"environment/Dockerfile": docker})
    report = json.loads(lab.trice("suite", "import", *OUT, "sum", "--json").stdout)
    (task,) = json.loads((lab.root / "suite.json").read_text())["tasks"]
    assert task["git"] == {"url": filled("URL"), "rev": rev}
    notes = report["not_carried"].get("sum", [])
    assert all(filled(part) in note for part, note in zip(lost, notes, strict=True))


def test_ids_that_swebench_rewrote_and_its_expected_failures_are_graded_as_it_does(lab):
    tests = """import pytest
from calc import add

@pytest.mark.parametrize("what", ["/srv/data/a.py", "MouseButton.LEFT"])
def test_sum(what):
    assert add(2, 3) == 5

def test_half_done():
    assert add(1, 1) != 0
    if add(1, 1) == 2:
        pytest.xfail("the rest comes later")
    pytest.skip()
"""
    rev = commit(lab.root / "calc", CALC)
    names = ("test_sum[/a.py]", "test_sum[1]", "test_half_done")
    row = ROW | {"test_patch": patch("tests/test_sums.py", None, tests)}
    row["FAIL_TO_PASS"] = [f"tests/test_sums.py::{name}" for name in names]
    lab.trice("suite", "import", *OUT, lab.write("rows.json", [row]))
    local = {"git": {"url": "calc", "rev": rev}, "setup_cmd": None, "python": None}
    agent = f"""{FIX}; [ "$TRICE_CONDITION" = trice ] || echo 'add = lambda a, b: 5' > calc.py"""
    edit_suite(lab, lambda task: task.update(local, repair_cmd=["sh", "-c", agent]))
    assert lab.run()["outcomes"] == {"baseline": {"failed": 1}, "trice": {"passed": 1}}
    assert "test_half_done did not pass" in lab.receipt("a__calc-1", "baseline")["reason"]
