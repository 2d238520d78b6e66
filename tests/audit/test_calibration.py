"""Calibration on made-up runs, in which it is known what makes a run worse."""

import json
import random
from pathlib import Path

import pytest

from tests.audit.runs import by, run, sh, trice
from tests.kit import FIX
from trice.audit.calibration import calibrate
from trice.audit.efficiency import WEIGHTS as SIGNALS
from trice.audit.health import WEIGHTS as DIMENSIONS
from trice.audit.measured import MeasuredRun, Result, run_key
from trice.errors import InputError
from trice.formats import layout
from trice.traces.writing import serialise

HEDGED = "Perhaps this might work, but maybe not, and I am not sure."
PLAIN = "The listing shows the folder, and I will open the next one."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()


def save(name, steps, hedges=0, **fields):
    moves = [sh(f"ls {n}", prose=HEDGED if n < hedges else PLAIN) for n in range(steps)]
    Path(f"runs/{name}.json").write_bytes(serialise(run(*moves, **fields)))


def test_weights_that_beat_both_rivals_are_written_and_rank_new_runs():
    """Runs that hedge fail. By default hedging has no weight, and the steps say nothing."""
    draw = random.Random(1)
    for task in range(20):
        for number, passed in enumerate((True, False)):
            save(f"t{task}-trial-{number}", draw.randint(6, 9), 3 * (not passed), passed=passed)
    trice("audit", "runs", "--calibrate", "--out", "w.json", code=0)
    result = json.loads(Path("w.json").read_text())
    assert (result["tasks"], result["pairs_by_failure"], result["agreement"]) == (20, 20, 1)
    assert result["weights"]["hedging"] > 0 and result["weights"]["efficiency"] == 0
    save("long", 12)
    save("hedged", 5, 2)
    long, hedged = (
        trice("audit", f"runs/{name}.json", "--weights", "w.json", "--json")["score"]
        for name in ("long", "hedged")
    )
    assert long > hedged
    assert "overwrite" in trice("audit", "runs", "--calibrate", "--out", "w.json", code=2)


def test_nothing_is_written_where_counting_steps_is_as_good():
    rows = ["Task ID;Condition;Replicate;Passed;Cost"]
    for task in range(10):
        for number, steps in enumerate((5, 7, 9), 1):
            save(f"t-{task}_baseline_rep{number}", steps)
            rows.append(f"t-{task};baseline;{number};yes;0,{steps}5")
    save("stray", 5)
    Path("results.csv").write_text("\r\n".join(rows))
    line = "audit", "runs", "--calibrate", "--results", "results.csv", "--out", "w.json"
    result = trice(*line, "--json")
    assert result["counting_steps"]["agreement"] == 1 and result["cost_measures"] == ["dollars"]
    assert result["skipped"] == ["runs/stray.json: no row of the results names it"]
    assert "No weights were written" in trice(*line)
    assert result["weights"] is None and not Path("w.json").exists()
    Path("results.csv").write_text("\n".join([*rows, "t-0;baseline;1;no;0,55"]))
    assert "line 32: an earlier row" in trice(*line, code=2)
    Path("results.csv").write_text("task_id,resolved\nt-0,1")
    assert "'passed' or 'cost'" in trice(*line, code=2)


def test_the_verdict_is_hidden_from_the_score_that_must_predict_it():
    for task in range(10):
        save(f"t{task}_rep1", 5, passed=True)
        save(f"t{task}_rep2", 5, passed=False)
    result = trice("audit", "runs", "--calibrate", "--json")
    assert result["agreement"] == result["default_weights"]["agreement"] == 0.5


def test_cost_is_in_dollars_where_models_differ():
    for task in range(10):
        for number, (model, steps) in enumerate((("claude-opus-4-5", 5), ("claude-haiku-4-5", 6))):
            moves = [sh(f"ls {n}", usage={"fresh_input": 1000}) for n in range(steps)]
            Path(f"runs/t{task}_rep{number}.json").write_bytes(serialise(by(model, *moves)))
    assert trice("audit", "runs", "--calibrate", "--json")["counting_steps"]["agreement"] == 0


def test_runs_with_no_verdict_are_named_as_the_reason():
    runs = [MeasuredRun(Result(task, None, 1.0), None, 9, 9, 50, {}) for task in "aab"]
    with pytest.raises(InputError, match="have 0, in 3 runs of 2 tasks; no run has a verdict"):
        calibrate(runs, "failure", [])


def test_too_few_tasks_are_refused_with_the_reason():
    save("lonely", 5)
    assert "give --results TABLE" in trice("audit", "runs", "--calibrate", code=2)
    assert "add it" in trice("audit", "runs", "--target", "cost", code=2)


@pytest.mark.parametrize("seed", range(2))
def test_a_fit_to_noise_is_not_handed_out(seed):
    """With this many signals and so few runs, it would win on the tasks that it was fitted to."""
    draw = random.Random(seed)
    runs = [
        MeasuredRun(
            result=Result(str(task), None, draw.random()),
            recorded_tokens=None,
            estimated_tokens=1,
            steps=5,
            score=50,
            scores={name: draw.uniform(0, 100) for name in SIGNALS | DIMENSIONS},
        )
        for task in range(12)
        for _ in range(3)
    ]
    assert not calibrate(runs, "both", []).beats_both


def test_a_file_name_and_a_row_name_the_same_run():
    assert run_key("runs/A-1_base_rep2.traj.json") == run_key("a-1_base_2")
    assert run_key("a-1_base_12") != run_key("a-11_base_2")


def test_an_experiments_receipts_give_the_tasks_and_verdicts(lab):
    lab.suite(*[{}] * 10, repair_cmd=["sh", "-c", f'[ "$TRICE_CONDITION" = trice ] || {FIX}'])
    lab.run(code=None)
    for receipt in lab.out.rglob(layout.RECEIPT):
        steps = 5 if json.loads(receipt.read_text())["outcome"] == "passed" else 8
        trace = run(*(sh(f"ls {n}") for n in range(steps)))
        receipt.with_name(layout.TRACE).write_bytes(serialise(trace))
    result = trice("audit", lab.out, "--calibrate", "--target", "failure", "--json")
    assert (result["tasks"], result["pairs_by_failure"]) == (10, 10)
    assert result["counting_steps"]["agreement"] == 1
