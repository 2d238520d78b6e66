"""A mined task hides nothing that it requires, whoever writes its prompt."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.kit import BUGGY, CALC, FIXED, commit, git
from trice.errors import InputError
from trice.formats.metering import Usage
from trice.rehearsal.scripted import Answer
from trice.rehearsal.scripted.server import ScriptedServer
from trice.runner.progress import Progress
from trice.suites.mining import fairness, miner
from trice.suites.mining.authors import Author
from trice.suites.mining.changes import Change, Edit, change_of
from trice.suites.mining.history import History
from trice.suites.mining.needs import needs_of
from trice.suites.mining.options import MineOptions
from trice.suites.mining.origins import Origin
from trice.suites.writing import SuiteWriter
from trice.workspace.snapshot import REGULAR, File

LONG = (
    "Adding two numbers gives their difference\n\nWhen add is called with two and three, it "
    "returns minus one. It should return five, and likewise the sum of any other two numbers."
)
QUICK = ("--verify-cmd", "grep -qF + calc.py", "--sandbox", "none", "--repeats", 2)


def change(path, old, new, test_path, test):
    old, new, test = (File(REGULAR, text.encode()) for text in (old, new, test))
    return Change((Edit(path, old, new),), (Edit(test_path, None, test),))


def needs(*parts, prompt=""):
    return [need.text for need in needs_of(change(*parts), prompt, lambda word: word == "strict")]


@pytest.mark.parametrize(
    ("path", "old", "new", "test", "wanted"),
    [
        (
            "a.py",
            "def load(path):\n    return path\n",
            "def load(\n    path,\n    defaults=True,\n):\n    # Why.\n    kept = 1\n",
            "load('a', defaults=False)\n",
            ["def load(path, defaults=True)"],
        ),
        (
            "a.py",
            "config = {}",
            "keys = config['OLD_KEYS']\n",
            "app.config['OLD_KEYS'] = []\n",
            ["OLD_KEYS"],
        ),
        (
            "a.py",
            "",
            "raise Group(f'Errors during {what} teardown', errors)\n",
            "assert 'Errors during request teardown' in str(caught)\n",
            ["Errors during {what} teardown"],
        ),
        ("a.py", "", "'''Says hello there.'''\n# hello\n", "assert f('hello there')\n", []),
        ("a.ts", "", "if (options.strict) stop()\n", "f({ strict: true })\n", ["strict"]),
        ("a.ts", "", "const strict = 1\n", "const strict = 2\n", []),
        ("a.ts", "", "export const f2 = (a: number) => a\n", "f2(1)\n", ["f2 = (a: number) =>"]),
        (
            "a.go",
            "package a\n",
            "package a\nfunc (s *Set) Has(n int) bool { return true }\n",
            "package a\nfunc TestHas() { s.Has(1) }\n",
            ["func (s *Set) Has(n int) bool"],
        ),
        ("a.go", "", "func f() { hasPre := 1 }", "func t() { var hasPre bool; g(hasPre) }", []),
        ("a.go", "", "func f() { hasPre := 1 }", "func t() { hasPre, _ := g() }", []),
        ("a.go", "", "var hasPre bool", "func t() { hasPre = true }", ["hasPre"]),
        ("a.py", "", "has_pre = 1", "has_pre = f()", []),
        ("a.py", "", "has_pre = 1", "has_pre = a.has_pre", ["has_pre"]),
        ("a.ts", "", "const hasPre = 1", "const hasPre = 2", []),
        ("a.rs", "", "fn f() { let pre = 1; }", "fn t() { let mut pre = 2; }", []),
        ("a.rs", "enum E {\nA,\n}", "enum E {\nA,\nEmpty,\n}", "fn t() { E::Empty; }", ["Empty"]),
    ],
)
def test_what_the_tests_need_of_the_fix_is_found(path, old, new, test, wanted):
    assert needs(path, old, new, f"tests/{path}", test) == wanted


def test_a_name_that_a_long_text_does_not_explain_has_the_tests_shown():
    made = change("a.py", "config = {}", "config['OLD_KEYS']\n", "test_a.py", "f('OLD_KEYS')\n")
    for text, is_shown in ((LONG, True), (f"{LONG} Use OLD_KEYS.", False)):
        found = needs_of(made, text, lambda _: False)
        assert bool(fairness.why_tests_must_be_shown(text, made, found)) == is_shown


def test_only_the_tests_that_the_fix_makes_pass_are_asked_for():
    made = change("a.py", BUGGY, FIXED, "test_a.py", "def test_new(): ...\ndef test_wrong(): ...")
    prompt = fairness.with_tests_named("Add.", made, ["test_a.py::test_new"])
    assert prompt.endswith("passes now. Make these pass:\n- test_a.py::test_new")
    assert "Make them pass" not in prompt


def test_what_the_prompt_says_is_not_said_again():
    parts = (
        "a.py",
        "config = {}",
        "keys = config['OLD_KEYS']\n",
        "test_a.py",
        "config['OLD_KEYS']\n",
    )
    assert needs(*parts, prompt="Add OLD_KEYS.") == []


@pytest.mark.parametrize(
    ("text", "leaks"),
    [
        ("Write `return a+b` there.", True),
        ("```diff\n-one\n+other\n```", True),
        ("It has `return a - b`, and `def add(a, b, c=0)` should give a sum.", False),
    ],
)
def test_a_text_may_quote_the_old_code_and_signatures_but_not_the_fix(text, leaks):
    made = change("a.py", BUGGY, FIXED.replace("b)", "b, c=0)"), "test_a.py", "add(1, 2)\n")
    assert bool(fairness.gives_away(text, made)) == leaks


@pytest.fixture
def repo(lab):
    commit(lab.root / "calc", CALC)
    return lab.root / "calc"


def fix(repo, message):
    code = FIXED.replace("b)", "b, carry=0)")
    return commit(repo, {"calc.py": code, "tests/test_new.py": "add(2, 3, carry=0)\n"}, message)


def mine(lab, *args, code=0):
    done = lab.trice("suite", "mine", "calc", "--out", "suite.json", *QUICK, *args, code=code)
    return done.stdout, code or json.loads((lab.root / "suite.json").read_text())["tasks"][0]


def test_behind_a_full_message_the_tests_stay_hidden_and_their_needs_are_stated(lab, repo):
    fix(repo, LONG)
    task = mine(lab)[1]
    assert task["hidden_tests"] and "visible_tests" not in task
    assert task["prompt"].startswith(LONG)
    assert task["prompt"].endswith("\n- `def add(a, b, carry=0)` (calc.py)")


def test_behind_a_thin_message_the_tests_are_shown_or_the_task_is_dropped(lab, repo):
    fix(repo, "Make add a sum")
    assert "it would be unfair with hidden tests" in mine(lab, "--hidden-tests", code=1)[0]
    task = mine(lab)[1]
    assert task["visible_tests"] and "already in tests/test_new.py" in task["prompt"]


def test_a_models_text_is_marked_refused_if_it_leaks_and_paid_for_once(lab, repo):
    fix(repo, "wip")
    texts = iter([f"{LONG} Use return a + b.", f"<think>Hm.</think>{LONG}"])
    with ScriptedServer(
        lambda *_: Answer(text=next(texts), usage=Usage(fresh_input=1000, output=100))
    ) as server:
        model = ("--model", "claude-haiku-4-5", "--upstream", server.upstream("anthropic"))
        said, task = mine(lab, "--prompts", "model", *model)
        assert mine(lab, "--prompts", "model", *model)[1] == task
    assert (
        task["prompt"].startswith(f"{LONG}\n\nThe tests rely on") and task["prompt_from"] == "model"
    )
    assert "cost $0.0030" in said
    assert len(server.served) == 2 and not server.faults
    assert b"carry=0" in server.served[0].body


@contextmanager
def forge(pages, status=200):
    """As both services do, it answers 404 for what it lacks and for a stranger."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == "Bearer made-up" and self.path in pages
            self.send_response((status if known else 404) if self.headers["User-Agent"] else 403)
            self.send_header("Content-Type", "application/json; charset=utf-8")
            self.end_headers()
            self.wfile.write(json.dumps(pages[self.path] if known else {"message": "No"}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def hosted(repo, monkeypatch):
    for variable in ("GITHUB_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.setenv(variable, "made-up")
    git(repo, "remote", "add", "origin", "git@forge.invalid:team/calc.git")
    return fix(repo, "Make add a sum")


def statement(repo, api):
    history = History(Origin(str(repo)))
    (found,) = history.candidates(None)
    author = Author(history, MineOptions(prompts="forge", forge_api=api))
    return author.statement(found, change_of(history, found))


@pytest.mark.parametrize(
    ("issue", "request_", "origin"),
    [
        ({}, "", "issue"),
        ({"body": "Just return a + b."}, "", "pull_request"),
        ({"pull_request": {}}, "", "pull_request"),
        ({"body": "Just return a + b."}, "```diff\n+sum\n```", "commit"),
    ],
)
def test_github_gives_the_first_text_that_keeps_the_fix_to_itself(
    repo, hosted, issue, request_, origin
):
    code = "```\n>>> add('#12', 'a1b2c3d4')\n```"
    body = f"<!-- Fixes #1 -->\r\n- [x] I read the guide\r\nSums are wrong.\r\n{code}"
    pulls = [
        {"title": "Never merged", "body": None, "merged_at": None},
        {"title": "Sum properly", "body": f"Fixes #7\n{request_}", "merged_at": "2020-01-01"},
    ]
    pages = {"": {}, f"/commits/{hosted}/pulls": pulls, "/issues/1": {"title": "A template's"}}
    pages["/issues/7"] = {"title": "Wrong sums", "body": body} | issue
    with forge({f"/repos/team/calc{path}": page for path, page in pages.items()}) as api:
        found = statement(repo, api)
    wanted = "\n\nThe change that is wanted: Make add a sum"
    texts = {
        "issue": f"Wrong sums\n\nSums are wrong.\n\n{code}{wanted}",
        "pull_request": f"Sum properly{wanted}",
        "commit": "Make add a sum",
    }
    assert (found.origin, found.text) == (origin, texts[origin])


def test_gitlab_gives_an_issue_and_the_task_says_so(lab, hosted):
    requests = [{"title": "Sum", "description": "Closes #7", "state": "merged"}]
    pages = {"": {}, f"/repository/commits/{hosted}/merge_requests": requests}
    pages["/issues/7"] = {"title": "Wrong sums", "description": LONG}
    with forge(
        {f"/api/v4/projects/team%2Fcalc{path}": page for path, page in pages.items()}
    ) as api:
        task = mine(lab, "--prompts", "forge", "--forge-api", f"{api}/api/v4")[1]
    assert task["prompt_from"] == "issue" and LONG in task["prompt"] and task["hidden_tests"]


def test_a_forge_that_refuses_says_why(repo, hosted, monkeypatch):
    with pytest.raises(InputError, match="give its API with --forge-api"):
        statement(repo, None)
    with forge({"/repos/team/calc": {}}, status=429) as api:
        with pytest.raises(InputError, match="rate limit"):
            statement(repo, api)
        monkeypatch.setenv("GITHUB_TOKEN", "another")
        with pytest.raises(InputError, match="if it is private, set GITHUB_TOKEN"):
            statement(repo, api)


def test_a_deadline_ends_the_check_under_way_and_leaves_it_no_verdict(lab, repo):
    fix(repo, LONG)
    options = MineOptions(verify_cmd="sleep 600", timeout_s=600, sandbox="none")
    out = SuiteWriter(lab.root / "suite.json")
    (mined,) = miner.mine(
        [Origin(str(repo))], out, options, Progress(), print, time.monotonic() + 1
    )
    assert (mined.error, mined.verdicts, list(lab.root.glob("suite*/**/*.json"))) == (None, [], [])


def test_a_submodule_and_odd_names_do_not_stop_the_history(repo):
    files = {"calc.py": FIXED, 'tests/test_é "a".py': "add()\n"}
    fixed = commit(repo, files, "Make add a sum")
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{fixed},vendored")
    git(repo, "commit", "--amend", "--no-edit")
    # A linked work tree is fetched into the cache, as a URL is.
    git(repo, "worktree", "add", "--detach", linked := repo.with_name("linked"))
    history = History(Origin(str(linked)))
    (found,) = history.candidates(None)
    made = change_of(history, found)
    assert [edit.path for edit in (*made.fix, *made.tests)] == list(files)
