import json
from datetime import UTC, date, datetime

import pytest

from tests.kit import BUGGY, CALC, FIXED, commit, git
from tests.suites.projects import BACKEND, PYPROJECT, offline, wheel
from trice.errors import InputError
from trice.locations import cache_dir
from trice.suites.mining.history import History
from trice.suites.mining.origins import Origin, read_origins
from trice.suites.mining.prompts import prompt_from, states_a_task
from trice.suites.mining.recipes import needed_options, recipes
from trice.workspace.snapshot import REGULAR, File, open_snapshot, store

OLD = "from calc import add\n\ndef test_zero():\n    assert add(2, 0) == 2\n"
NEW = f"{OLD}\ndef test_sum():\n    assert add(2, 3) == 5\n\ndef test_broken():\n    assert False\n"


@pytest.fixture
def repo(lab):
    commit(lab.root / "calc", CALC | {"tests/test_calc.py": OLD})
    return lab.root / "calc"


def fix(repo, message="Make add a sum (#12)"):
    return commit(repo, {"calc.py": FIXED, "tests/test_calc.py": NEW, "CHANGES.md": "Sum"}, message)


def mine(lab, *args, **options):
    usual = ("calc", "--repeats", 2, "--out", "suite.json", "--json")
    done = lab.trice("suite", "mine", *usual, *args, **options)
    return json.loads(done.stdout)


def tasks(lab):
    return json.loads((lab.root / "suite.json").read_text())["tasks"]


def snapshot_of(files):
    tree = [(name, File(REGULAR, text.encode())) for name, text in files.items()]
    return open_snapshot(cache_dir(), store(cache_dir(), tree, "test"))


def test_a_fix_becomes_a_task_that_runs_and_the_rest_is_accounted_for(lab, repo):
    parent = git(repo, "rev-parse", "HEAD")
    fix(repo)
    commit(repo, {"calc.py": f"{FIXED}\n", "tests/test_other.py": OLD}, "Add a blank line")
    commit(repo, {"calc.py": FIXED, "tests/test_other.py": NEW}, "Update README")
    timed = "import time\nstart = time.time()\nassert time.time() - start < 1\n"
    commit(repo, {"calc.py": f"{FIXED}\n", "tests/test_speed.py": timed}, "Make add faster")
    report = mine(lab)
    assert report["dropped"] == {
        "the message states no task": 1,
        "the tests measure time": 1,
        "the tests pass without the fix": 1,
    }
    (task,) = tasks(lab)
    assert (task["git"]["rev"], task["kind"], task["prompt_from"]) == (parent, "history", "commit")
    assert task["prompt"].startswith("Make add a sum\n\nThe tests for this change are already in")
    assert task["fail_to_pass"] == ["tests/test_calc.py::test_sum"]
    assert task["pass_to_pass"] == ["tests/test_calc.py::test_zero"]
    assert "CHANGES" not in (lab.root / task["reference_patch"]).read_text()
    assert lab.run("--rehearse")["outcomes"] == {"baseline": {"passed": 1}, "trice": {"passed": 1}}


def test_another_language_resumes_without_running_anything_again(lab, repo):
    count = lab.root / "count"
    commit(repo, {"calc.py": FIXED, "tests/sum.sh": "grep -qF 'a + b' calc.py"}, "Make add a sum")
    verifier = f"sh -c 'echo >> {count}; . ./$0' {{{{tests}}}}"
    reports = [mine(lab, "--verify-cmd", verifier, "--sandbox", "none") for _ in range(2)]
    assert reports[0] == reports[1]
    assert count.read_text() == "\n" * 4
    assert tasks(lab)[0]["verify_cmd"][-1] == "tests/sum.sh"


def test_mining_again_never_overwrites_an_edited_suite(lab, repo):
    fix(repo)
    options = ("--verify-cmd", "grep -qF + calc.py", "--sandbox", "none")
    mine(lab, *options)
    suite = lab.root / "suite.json"
    suite.write_text(edited := suite.read_text().replace("Make add a sum", "Better words"))
    said = lab.trice("suite", "mine", "calc", "--out", suite, *options, code=2).stderr
    assert "rename that file" in said and suite.read_text() == edited


def test_a_test_that_passes_only_once_is_dropped(lab, repo):
    fix(repo)
    verifier = f"sh -c 'grep -qF + calc.py && mkdir {lab.root}/once'"
    report = mine(lab, "--verify-cmd", verifier, "--sandbox", "none", code=1)
    assert report["dropped"] == {"the results differ from run to run": 1}
    assert not (lab.root / "suite.json").exists()


def test_a_commit_that_breaks_its_tests_is_dropped_because_they_passed_before(lab, repo):
    fix(repo)
    report = mine(lab, "--verify-cmd", "grep -qF -- - calc.py", "--sandbox", "none", code=1)
    assert report["dropped"] == {"the tests pass without the fix": 1}


def test_visible_tests_are_in_the_workspace_and_not_in_the_diff(lab, repo):
    fix(repo)
    mine(lab, "--visible-tests", "--verify-cmd", "grep -qF + calc.py")
    agent = f"grep -q test_sum tests/test_calc.py && printf '{FIXED}' > calc.py"
    profile = {"schema_version": "trice-adapter-profile/v1", "type": "command", "name": "looks"}
    lab.write("agent.json", profile | {"command": ["sh", "-c", agent]})
    assert lab.run("--adapter-profile", "agent.json")["outcomes"]["trice"] == {"passed": 1}
    assert lab.receipt(tasks(lab)[0]["task_id"])["changed_files"] == ["calc.py"]


def test_a_packaged_project_gets_the_packages_that_its_tests_turn_out_to_need(lab, monkeypatch):
    offline(index := lab.root / "index", monkeypatch)
    project = {"backend.py": BACKEND, "pyproject.toml": PYPROJECT, "src/calc/__init__.py": BUGGY}
    commit(lab.root / "calc", project | {"requirements-dev.txt": "helper\nmypy\n"})
    tests = f"import helper, calc._version\n{NEW}"
    commit(lab.root / "calc", {"src/calc/__init__.py": FIXED, "tests/test_a.py": tests}, "Sum it")
    mine(lab, code=1)
    # The index comes back, and the same command carries on.
    wheel(index, "helper", "1.0", {"helper.py": ""})
    mine(lab)
    assert tasks(lab)[0]["setup_cmd"][-2:] == [".", "helper"]


def test_candidates_change_code_and_tests_and_were_written_since_the_date(repo):
    fixed = fix(repo, "Make add a sum\n\nWith a body.")
    commit(repo, {"README.md": "", "tests/test_more.py": ""}, "Only tests and prose")
    git(repo, "commit", "--allow-empty", "--allow-empty-message", "-m", "")
    history = History(Origin(str(repo)))
    (found,) = history.candidates(datetime(2020, 1, 1, tzinfo=UTC))
    assert (found.id, found.fix, found.tests) == (fixed, ["calc.py"], ["tests/test_calc.py"])
    assert not list(history.candidates(datetime(2020, 1, 2, tzinfo=UTC)))


@pytest.mark.parametrize(
    ("message", "prompt"),
    [
        ("Fix the parser (#12)\n\nFixes #7, #8.\nSigned-off-by: A <a@b.c>", "Fix the parser"),
        ("Keep the sign (fixes #1 and fixes #2).", "Keep the sign."),
        ("Keep the sign Resolves #7 (#8)", "Keep the sign"),
        ("Fix #123: keep the sign", "Fix: keep the sign"),
        ("Undo a part of 1a2b3c4d.\n\n(cherry picked from commit 1a2b3c4)", "Undo a part of."),
        ("Fix it\n\nSee https://github.com/a/b/pull/9", "Fix it"),
        ("As [asked](https://github.com/a/b/issues/9), sort", "As asked, sort"),
        ("Accept 1234567, '#123', `1a2b3c4d` and https://example.org/a", None),
        ("A defaced facade", None),
    ],
)
def test_a_prompt_has_no_pointer_to_the_fix(message, prompt):
    assert prompt_from(message) == (prompt or message)


def test_a_message_must_say_what_the_code_should_do():
    idle = ["Update README.md", "fix: more tests", "Address review comments", "Bump version to 1.2"]
    assert not any(map(states_a_task, idle))
    assert all(map(states_a_task, ["add KeyValueMap", "Fix tests\n\nSums kept no sign."]))


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[project.optional-dependencies]\ntests = ["mock", "ruff"]\nx = ["y"]'},
        {"pyproject.toml": '[project]\nname = "a"\n[dependency-groups]\ntest = ["mock", "a[b]"]'},
        {"pyproject.toml": '[tool.poetry.group.test.dependencies]\nmock = "^4"'},
        {"setup.py": "setup(extras_require={'testing': ['mock'], 'docs': ['y']})"},
        {"setup.py": "", "tox.ini": "[testenv]\ndeps =\n  mock\n  py27: y\n  -r more.txt"},
        {"setup.py": "", "requirements/tests.txt": "mock  # why\npytest-cov\n-e ."},
    ],
)
def test_the_tests_packages_are_found_wherever_they_are_declared(files):
    command = recipes(snapshot_of(files), date(2024, 2, 29), None)[0].setup_cmd
    assert command[3] == "--exclude-newer=2024-03-01T00:00:00Z"
    assert set(command[4:]) - {"pytest"} == {".", "mock"}


def test_options_that_tests_need_in_order_to_load_are_kept():
    config = '[tool.pytest.ini_options]\naddopts = ["-x", "--import-mode=importlib", "-p pytester"]'
    found = needed_options(snapshot_of({"pyproject.toml": config}))
    assert found == ["--import-mode=importlib", "-ppytester"]


def test_a_list_is_read_as_people_save_it(lab):
    (lab.root / "my repo").mkdir()
    lines = [
        "\ufeffURL,rev",
        "# ours",
        "https://h.invalid/a.git, v1",
        "",
        "my repo",
        "git@h.invalid:b;",
    ]
    found = read_origins([str(lab.root / lab.write("list.csv", "\r\n".join(lines)))])
    assert found == [
        ("https://h.invalid/a.git", "v1"),
        (str(lab.root / "my repo"), "HEAD"),
        ("git@h.invalid:b", "HEAD"),
    ]
    table = lab.write("table.csv", 'Our list;\nNote;Rev;URL\n"a; b";v1;https://h.invalid/a.git\n')
    assert read_origins([str(lab.root / table)]) == found[:1]
    with pytest.raises(InputError, match="it lists no repository"):
        read_origins([str(lab.root / lab.write("empty.csv", "url,rev\n"))])
    with pytest.raises(InputError, match=r"list\.txt: line 2: 'nowhere' is not a URL"):
        read_origins([str(lab.root / lab.write("list.txt", "\nnowhere"))])


def test_a_shallow_clone_is_mined_as_far_as_it_goes(lab, repo):
    commit(repo, {"more.txt": ""})
    fixed = fix(repo)
    git(lab.root, "clone", "--depth=2", repo.as_uri(), "shallow")
    history = History(Origin(str(lab.root / "shallow")))
    assert [found.id for found in history.candidates(None)] == [fixed]


def test_a_bystander_that_the_bug_fails_only_once_must_merely_keep_passing(lab, repo):
    once = lab.root / "once"
    bystander = f"""
def test_bystander():
    import os
    if add(2, 3) != 5 and not os.path.exists("{once}"):
        os.mkdir("{once}")
        assert False
"""
    commit(repo, {"calc.py": FIXED, "tests/test_calc.py": NEW + bystander}, "Make add a sum")
    mine(lab, "--sandbox", "none")
    assert tasks(lab)[0]["fail_to_pass"] == ["tests/test_calc.py::test_sum"]
    assert "tests/test_calc.py::test_bystander" in tasks(lab)[0]["pass_to_pass"]
