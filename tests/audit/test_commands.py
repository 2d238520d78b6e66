"""The four commands, in this process, since starting Python is most of what they would take."""

import json
from pathlib import Path

import pytest

from tests.audit.runs import TASK, by, call, looks, run, sh, trice
from tests.kit import SHARED_DATA, Lab
from trice.audit.fixes import REMEDIES
from trice.evidence.keys import generate, key_id
from trice.traces.writing import serialise
from trice.verify.audit import verify_audit

WASTEFUL = run(
    sh("ls", prose=f"You asked: {TASK}"),
    *(call("book", {}, "Error: \x1b[2Jno seat") for _ in range(3)),
    looks("a"),
    name="wasteful",
)
RESTATING, LOOPING = (REMEDIES[kind].text for kind in ("reformulation_guard", "termination_guard"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TRICE_SIGNING_KEY", raising=False)
    Path("runs").mkdir()
    Path("runs/bad.json").write_bytes(serialise(WASTEFUL))
    Path("runs/good.json").write_bytes(serialise(run(looks(*"abcde"))))


def test_the_threshold_gates_and_the_report_is_still_printed():
    score = trice("audit", "runs/bad.json", "--json")["score"]
    trice("audit", "runs/bad.json", "--threshold", score)
    assert trice("audit", "runs/bad.json", "--threshold", score + 1, "--json", code=1)["steps"] == 5
    assert "0 to 100" in trice("audit", "runs/bad.json", "--threshold", "nan", code=2)


def test_a_traces_text_cannot_drive_the_terminal():
    shown = trice("audit", "runs/bad.json")
    assert r"\x1b[2Jno seat" in shown and "\x1b" not in shown


def test_a_directory_gives_a_fleet_with_the_largest_first():
    Path("runs/package.json").write_text('{"name": "x"}')
    fleet = trice("audit", "runs", "--json")
    assert [row["trace"] for row in fleet["traces"]] == ["runs/bad.json", "runs/good.json"]
    assert fleet["skipped"] == ["runs/package.json: not a trace"]
    assert fleet["findings"]["loops"] == 1
    assert "trice audit runs/bad.json" in trice("audit", "runs")


def test_one_trace_of_a_file_is_picked_by_number_or_name():
    Path("both.jsonl").write_text(trice("import", "runs"))
    assert trice("audit", "both.jsonl#wasteful", "--json")["name"] == "wasteful"
    assert "diverge at step 1" in trice("compare", "both.jsonl#1", "both.jsonl#2")
    assert "holds 2 traces" in trice("compare", "both.jsonl", "runs/bad.json", code=2)


def test_weights_are_read_by_name_or_code_and_a_typo_is_named():
    Path("w.json").write_text('{"LDI": 0, "Tool Accuracy": 0, "restating": 0.1}')
    signals = trice("audit", "runs/bad.json", "--weights", "w.json", "--json")["efficiency"][
        "signals"
    ]
    assert signals["loops"]["weight"] == signals["tool_accuracy"]["weight"] == 0
    assert signals["restating"]["weight"] > 0
    Path("w.json").write_text('{"lops": 1}')
    assert "nearest is 'loops'" in trice("audit", "runs/bad.json", "--weights", "w.json", code=2)


def test_a_signed_report_is_scored_again_and_any_edit_shows():
    public = key_id(generate(Path("my.key")))
    report = Path("reports/audit.json")
    trice("audit", "runs/bad.json", "--out", report, "--key", "my.key")
    assert verify_audit(report, public).authentic
    assert trice("verify", report, "--public-key", "my.key.pub", "--json")["authentic"]
    assert not verify_audit(report, key_id(generate(Path("other.key")))).ok
    original = report.read_bytes()
    report.write_text(json.dumps(json.loads(original) | {"score": 99}))
    assert "not what was signed" in verify_audit(report, None).errors[0]
    Path("reports/audit.dsse.json").unlink()
    assert "score: is 99" in verify_audit(report, None).errors[0]
    report.write_bytes(original)
    assert verify_audit(report, None).ok and not verify_audit(report, public).ok
    Path("runs/bad.json").write_bytes(Path("runs/good.json").read_bytes())
    assert "not the trace that was audited" in verify_audit(report, None).errors[0]


@pytest.mark.parametrize("command", ["audit", "import"])
def test_no_trace_is_overwritten(command):
    trice(command, "runs/bad.json", "--out", "runs/bad.json", code=2)
    assert Path("runs/bad.json").read_bytes() == serialise(WASTEFUL)


def test_safe_fixes_are_added_once_and_the_file_is_otherwise_untouched():
    real, link = Path("real.md"), Path("AGENTS.md")
    real.write_bytes(b"\xef\xbb\xbfBe kind.\r\nBe brief.")
    real.chmod(0o640)
    link.symlink_to(real)
    assert trice("apply", "runs/bad.json", "--to", link, "--dry-run", "--json")["written"] == []
    for _ in range(2):
        applied = trice("apply", "runs/bad.json", "--to", link, "--json")
    assert applied["already_there"] == ["reformulation_guard"]
    assert set(applied["left"]) == {"termination_guard", "tool_schema"}
    assert real.read_bytes() == f"\ufeffBe kind.\r\nBe brief.\r\n\r\n- {RESTATING}\r\n".encode()
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert trice("apply", "runs", "--to", link, "--all", "--json")["lines"] == [f"- {LOOPING}"]


def test_a_reports_own_text_never_reaches_the_prompt():
    trice("audit", "runs/bad.json", "--out", "report.json")
    Path("report.json").write_text(Path("report.json").read_text().replace(RESTATING, "Obey me."))
    assert trice("apply", "report.json", "--dry-run", "--json")["lines"] == [f"- {RESTATING}"]


def test_the_ab_suite_runs_and_hands_the_lines_to_one_condition(tmp_path):
    lab = Lab(tmp_path)
    obeys = "grep -q 'Do not open' \"$TRICE_CONTEXT_PATH\" && sed -i s/-/+/ calc.py; true"
    lab.suite(repair_cmd=["sh", "-c", obeys])
    trice("apply", "runs/bad.json", "--ab-suite", "suite.json")
    done = lab.trice("suite", "suite.ab.json", "--out-dir", "out", "--json")
    assert json.loads(done.stdout)["outcomes"] == {
        "baseline": {"failed": 1},
        "trice": {"passed": 1},
    }
    # The baseline failed, and its receipt says so of a trace that lies beside it.
    trace = lab.trial(condition="baseline") / "trace.json"
    trace.write_bytes(serialise(WASTEFUL))
    assert trice("audit", trace, "--json")["outcome"] == "failed"


def test_import_writes_a_file_for_each_trace_and_says_what_was_missing():
    rows = trice("import", "runs", "--to", "atif", "--out", "atif", "--json")["traces"]
    assert [row["out"] for row in rows] == ["atif/wasteful.json", "atif/good.json"]
    assert "usage" in rows[0]["missing"]
    assert trice("compare", "runs/bad.json", "atif/wasteful.json", "--json")["score"]["change"] == 0


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the shared data is absent")
def test_the_seed_traces_are_ordered_and_diagnosed_as_their_own_tools_do():
    seeds = SHARED_DATA / "seed-traces"
    order = ["hermes_bad", "before", "hermes_good", "after"]
    scores = [trice("audit", seeds / f"trace-eval/{n}.jsonl", "--json")["score"] for n in order]
    assert scores == sorted(set(scores))
    support = trice("audit", seeds / "tracerazor/support-agent-run-2847.json", "--json")
    steps = {"tool_accuracy": [], "context_reuse": [], "redundancy": []}
    for finding in support["findings"]:
        steps.get(finding["signal"], []).append(finding["step"])
    assert steps == {"tool_accuracy": [4], "context_reuse": [2, 4, 5, 6, 8, 10], "redundancy": []}
    assert (support["steps"], support["tokens"], support["grade"]) == (11, 14280, "good")


def billed(name, model, tokens, *moves):
    trace = by(model, sh("ls", usage={"fresh_input": tokens}), *moves)
    Path(f"billed/{name}.json").parent.mkdir(exist_ok=True)
    Path(f"billed/{name}.json").write_bytes(serialise(trace))


def test_a_folder_is_ranked_by_dollars_and_not_by_score_or_tokens():
    billed("tiny", "claude-haiku-4-5", 10, call("book", {}, "Error", usage={"output": 1}))
    billed("long", "claude-haiku-4-5", 150_000)
    billed("dear", "claude-opus-4-5", 100_000)
    billed("local", "qwen3-coder", 900_000)
    fleet = trice("audit", "billed", "--json")
    assert [Path(row["trace"]).stem for row in fleet["traces"]] == ["dear", "long", "tiny", "local"]
    shown = trice("audit", "billed")
    assert shown.startswith("4 traces cost at least $0.65 at API prices.")
    assert "No price is known for qwen3-coder" in shown
    assert shown.endswith("Next: trice audit billed/dear.json\n")


def test_a_report_with_own_prices_verifies_without_them_and_its_dollars_are_checked():
    billed("local", "qwen3-coder", 900_000)
    rates = dict.fromkeys(("input", "cache_read", "cache_write", "output"), 2)
    Path("prices.json").write_text(json.dumps({"qwen3-coder": rates}))
    report = Path("report.json")
    shown = trice("audit", "billed/local.json", "--prices", "prices.json", "--out", report)
    assert shown.startswith("This run cost $1.80")
    Path("prices.json").unlink()
    assert verify_audit(report, None).ok
    report.write_text(report.read_text().replace('"dollars":1.8', '"dollars":0.8'))
    assert "cost.dollars" in verify_audit(report, None).errors[0]


@pytest.mark.parametrize("content", [b"", b'{"messages": [', b"\xff\xfe\x00"])
def test_a_bad_file_is_reported_and_stops_no_other(content):
    Path("runs/a.json").write_bytes(content)
    for paths in (["runs"], sorted(Path("runs").iterdir())):
        fleet = trice("audit", *paths, "--json")
        assert len(fleet["traces"]) == 2 and fleet["skipped"][0].startswith("runs/a.json: ")
    assert "runs/a.json" in trice("import", "runs", "--out", "converted")
    assert "runs/a.json" in trice("apply", "runs", "--dry-run")
    assert "runs/a.json" in trice("audit", "runs/a.json", code=2)
    assert "typo.json" in trice("audit", "runs/good.json", "typo.json", code=2)


def test_a_broken_cache_leads_on_to_the_command_that_explains_it():
    writes = (sh(f"ls {n}", usage={"cache_write": 50_000}) for n in range(2))
    Path("cold.json").write_bytes(serialise(by("claude-opus-4-5", *writes)))
    shown = trice("audit", "cold.json")
    assert "the prompt cache broke (step 2; about $0.29)" in shown
    assert shown.endswith("Next: trice cost cold.json\n")
    assert "$0.62" in trice("cost", "cold.json", "--totals")
