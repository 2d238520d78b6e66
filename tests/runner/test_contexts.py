import json
import sys

import pytest

from tests.kit import BUGGY, CALC, FIXED, Lab, patch, write_files

UNITTEST = [sys.executable, "-m", "unittest", "discover", "-s", "tests"]
TEST = """import unittest, calc
class T(unittest.TestCase):
    def test_{0}(self): self.assertEqual(calc.add(2, 3), 5, "{0}")
"""
SPY = "def show(request):\n    open({!r}, 'w').write(repr(request))\n    return ''\n"


def envelopes(lab):
    return lab.read("plan.json")["checks"]["t0"]["contexts"]


def spy_on(lab, **keys):
    """All that a policy is given."""
    lab.write("spy.py", SPY.format(str(lab.root / "seen")))
    lab.suite(
        conditions={"baseline": {"context": "pack"}, "trice": {"context": "spy:show"}}, **keys
    )
    lab.run("--replicates", 1)
    return (lab.root / "seen").read_text().replace(str(lab.root), "")


def test_hidden_tests_and_the_reference_patch_never_feed_a_context(tmp_path):
    seen = []
    for word in ("walrus", "entry"):
        lab = Lab(tmp_path / word)
        lab.write("hidden.patch", patch(f"tests/test_{word}.py", None, TEST.format(word)))
        lab.write("fix.patch", patch("calc.py", BUGGY, f"{FIXED}# {word}\n"))
        request = spy_on(
            lab, verify_cmd=UNITTEST, hidden_tests="hidden.patch", reference_patch="fix.patch"
        )
        seen.append((request, envelopes(lab)["baseline"]["sha256"]))
    assert seen[0] == seen[1]
    assert "walrus" not in seen[0][0]
    assert "failure=''" in seen[0][0]


def test_tests_outside_the_source_do_not_either(lab):
    script = lab.root / lab.write("grade.py", "import calc\nassert calc.add(2, 3) == 5, 'walrus'\n")
    seen = spy_on(lab, verify_cmd=[sys.executable, str(script)])
    assert "walrus" not in seen
    assert "functions={}" in seen


def test_a_visible_test_feeds_it_from_the_untouched_run_only(lab, sandbox):
    write_files(lab.root / "source", {"calc.py": BUGGY, "tests/test_a.py": TEST.format("walrus")})
    lab.write("fix.patch", patch("calc.py", BUGGY, f"\n\n{FIXED}"))
    lab.write("spy.py", SPY.format(str(lab.root / "seen")))
    conditions = {"trice": {"context": "spy:show"}}
    lab.suite(
        repo="source", verify_cmd=UNITTEST, reference_patch="fix.patch", conditions=conditions
    )
    lab.run("--replicates", 1, "--sandbox", sandbox)
    seen = (lab.root / "seen").read_text()
    assert "-1 != 5" in seen
    assert "failed=1, passed=0, functions={('calc.py', 1): (1, 0), ('tests/test_a.py', 3)" in seen


def test_a_users_policy_is_measured_and_a_changed_one_does_not_resume(lab):
    policy = "def one(request):\n    return '# calc.py\\n' + request.files['calc.py'].decode()\n"
    lab.write("mine.py", policy)
    lab.write("fix.patch", patch("calc.py", BUGGY, FIXED))
    lab.suite(conditions={"trice": {"context": "mine:one"}}, reference_patch="fix.patch")
    lab.run()
    assert envelopes(lab)["trice"]["evidence_recall"] == 1
    lab.write("mine.py", f"{policy}# changed\n")
    assert "mine:one" in lab.refused()


def context(lab, *args, **options):
    write_files(lab.root / "repo", CALC)
    return lab.trice("context", "--repo", "repo", *args, **options)


def test_the_command_prints_the_pack_that_a_suite_would_use(lab):
    lab.suite(verify_cmd=[sys.executable, "-m", "pytest", "-q"])
    lab.run("--replicates", 1)
    lab.write("prompt.md", "\ufeffFix add.\r\n")
    verify = f"{sys.executable} -m pytest -q"
    made = json.loads(
        context(lab, "--prompt-file", "prompt.md", "--verify-cmd", verify, "--json").stdout
    )
    assert made["failing_tests_traced"] == 1
    assert "a - b" in made["text"]
    stored = next(lab.out.rglob(f"{envelopes(lab)['trice']['sha256']}*"))
    assert stored.read_text() == made["text"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("return 'x' * 999", "999 bytes, and request.budget_bytes is 100"),
        ("return None", "returned NoneType"),
        ("return request.files['.env']", "mine.py:2: KeyError"),
    ],
)
def test_a_users_policy_is_held_to_the_rules(lab, source, message):
    lab.write("mine.py", f"def f(request):\n    {source}\n")
    lab.write("repo/.env", "A=1")
    done = context(lab, "--prompt", "x", "--policy", "mine:f", "--budget-bytes", 100, code=2)
    assert message in done.stderr


def test_a_verifier_that_passes_is_remarked_on_and_one_that_is_missing_is_refused(lab):
    done = context(lab, "--prompt", "Fix add.", "--verify-cmd", "true")
    assert "prompt alone" in done.stderr
    assert "a - b" in done.stdout
    assert "not found" in context(lab, "--prompt", "x", "--verify-cmd", "nosuch", code=2).stderr


@pytest.mark.parametrize(
    ("baseline", "keys", "is_brief"),
    [("none", {}, True), ("none", {"budget_ratio": 0.3}, False), ("full", {}, False)],
)
def test_an_agent_that_explores_gets_a_brief_unless_a_budget_is_chosen(
    lab, baseline, keys, is_brief
):
    more = "".join(f"def add_{n}(a, b):\n    return a + b + {n}\n\n" for n in range(900))
    write_files(lab.root / "source", CALC | {"more.py": more})
    lab.suite(repo="source", conditions={"baseline": {"context": baseline}}, **keys)
    lab.run("--replicates", 1)
    budget = envelopes(lab)["trice"]["budget_bytes"]
    assert budget == 2000 if is_brief else budget > 0.3 * len(more)
