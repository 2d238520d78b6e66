"""`trice optimize`, against the scripted provider."""

import json
from contextlib import ExitStack

import pytest

from tests.audit.runs import TASK, call, looks, run, sh
from tests.kit import FIX
from tests.meter.bench import KEY, PRICE, USED
from trice.audit.fixes import REMEDIES
from trice.formats import layout
from trice.optimizing.rewriting import file_in
from trice.rehearsal.scripted.script import Answer, Refusal
from trice.rehearsal.scripted.server import ScriptedServer
from trice.traces.writing import serialise

NOTES = "Please be careful, and think well.\nAlways run `make check`.\nNever touch `vendor/`.\n"
GOOD, LOSSY = "Run `make check`. Avoid `vendor/`.\n", "Run `make test`.\n"


@pytest.fixture
def optimize(lab, monkeypatch):
    """Runs the command on a model that gives these answers. `optimize.served` is what it got."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    lab.suite(prices={"m": PRICE})
    lab.write("AGENTS.md", NOTES)

    def ask(answers, *args, file="AGENTS.md", code=0):
        replies = iter(Answer(text=a, usage=USED) if isinstance(a, str) else a for a in answers)
        server = stack.enter_context(ScriptedServer(lambda *_: next(replies)))
        ask.served = server.served
        model = "--model", "m", "--upstream", server.upstream("openai-chat")
        done = lab.trice("optimize", file, *model, "--candidates", len(answers), *args, code=code)
        return json.loads(done.stdout) if "--json" in args else done.stdout + done.stderr

    with ExitStack() as stack:
        yield ask


def conditions(lab):
    return json.loads((lab.root / "suite.optimize.json").read_text())["conditions"]


def test_the_candidates_are_variants_and_the_experiment_tells_them_apart(lab, optimize):
    agent = f"grep -q 'make check' AGENTS.md && test -f keep.txt && {FIX}; true"
    (lab.root / "base").mkdir()
    own = {"baseline": {"workspace_files": {"keep.txt": "x"}}, "old": {"env": {"A": "1"}}}
    lab.suite(repair_cmd=["sh", "-c", agent], prices={"m": PRICE}, conditions=own)
    suite = json.loads((lab.root / "suite.json").read_text())
    lab.write("suite.json", suite | {"base_dir": "base", "repo": "../repo"})
    result = optimize([f"Here it is:\n<file>\n{GOOD}</file>", LOSSY], "--json")
    assert not any(served.fault for served in optimize.served)
    assert result["cost"] == pytest.approx(2 * 0.00066)
    assert [(c["dropped"], c["added"]) for c in result["candidates"]] == [
        ([], []),
        (["make check", "vendor/"], ["make test"]),
    ]
    assert (lab.root / "AGENTS.md").read_text() == NOTES
    assert json.loads((lab.root / result["suite"]).read_text())["stop_early"]
    lab.trice("suite", result["suite"], "--out-dir", "out")
    receipts = (json.loads(path.read_text()) for path in lab.out.rglob(layout.RECEIPT))
    assert {receipt["condition"]: receipt["outcome"] for receipt in receipts} == {
        "baseline": "passed",
        "short-1": "passed",
        "short-2": "failed",
    }


def test_the_model_is_told_the_fixes_and_nothing_of_the_traces(lab, optimize):
    looping = (call("book", {}, "Error: private words") for _ in range(3))
    trace = run(sh("ls", prose=f"You asked: {TASK}"), *looping, looks("a"))
    (lab.root / "run.json").write_bytes(serialise(trace))
    shown = optimize([GOOD], "run.json")
    sent = optimize.served[0].body.decode()
    assert REMEDIES["termination_guard"].text in sent and "make check" in sent
    assert "private" not in sent and "book" not in sent and "invoice" not in sent
    assert "None is known to save" in shown and "Next: trice suite suite.optimize.json" in shown


def test_answers_that_cannot_stand_in_for_the_file_are_discarded(lab, optimize):
    cut = Answer(text="Run `ma", usage=USED.model_copy(update={"output": 9000}))
    result = optimize([NOTES + "More.", GOOD, f" {GOOD}\n", "", cut, "{{python}}"], "--json")
    assert [reason.partition(": ")[2] for reason in result["discarded"]] == [
        "it is no shorter than the original",
        "it has the same words as an earlier version",
        "it is empty",
        "it was cut off",
        "it drops or adds the placeholder {{python}}",
    ]
    assert list(conditions(lab)) == ["baseline", "short-1"]


def test_with_no_usable_answer_nothing_is_written(lab, optimize):
    assert "Nothing was written" in optimize(
        [NOTES, "Sorry, I cannot help with that request.", "<think>Run `make check`"], code=1
    )
    assert not list(lab.root.glob("suite.optimize*"))


def test_a_failed_call_loses_no_candidate_that_was_paid_for(lab, optimize):
    result = optimize([GOOD, Refusal(400)], "--json")
    assert len(result["candidates"]) == 1 and "400" in result["discarded"][0]


def test_a_second_run_leaves_the_first_alone(lab, optimize):
    optimize([GOOD])
    assert optimize([LOSSY], "--json")["suite"] == "suite.optimize-2.json"
    assert (lab.root / "suite.optimize/short-1.md").read_text() == GOOD


def test_a_prompt_goes_before_the_task(lab, optimize):
    optimize([GOOD], "--as-prompt")
    assert conditions(lab)["short-1"] == {"prompt": f"{GOOD}\n{{{{prompt}}}}"}


def test_a_notes_file_keeps_its_place_in_its_repository(lab, optimize):
    (lab.root / ".git").mkdir()
    lab.write("web/AGENTS.md", NOTES)
    optimize([GOOD], file="web/AGENTS.md")
    assert list(conditions(lab)["short-1"]["workspace_files"]) == ["web/AGENTS.md"]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--suite", "absent.json"], "trice suite mine"),
        (["--as", "../up.md"], "--as"),
        (["absent.jsonl"], "absent.jsonl"),
    ],
)
def test_a_mistake_is_caught_before_anything_is_spent(optimize, args, words):
    assert words in optimize([GOOD], *args, code=2)
    assert not optimize.served


@pytest.mark.parametrize(
    "wrap", ["{}", "```markdown\n{}```", "<think>Is <file> a tag?</think><file>{}</file> Done."]
)
def test_the_file_is_taken_out_of_its_wrapping(wrap):
    text = "```\nmake\n```\nThen:\n```\nmake check\n```\n"
    assert file_in(wrap.format(text)) == text
