"""Real frameworks inside `trice.capture()`. `make test-frameworks` installs them and runs this."""

import json
import os
from pathlib import Path

import pytest

from tests.daily.offline import run_offline, usage_of
from tests.kit import ROOT
from trice.formats.metering import Usage
from trice.formats.trace import Trace
from trice.meter.prices import list_price

FRAMEWORKS = Path(os.environ["FRAMEWORKS"])
QUESTION = "What is the weather like in Oslo?"
NO_TELEMETRY = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


@pytest.mark.parametrize("name", ["langgraph", "openai_agents", "crewai"])
def test_each_capture_has_what_the_provider_served_and_a_limit_holds(tmp_path, name):
    script = ROOT / "tests/daily/frameworks/captured.py"
    command = [FRAMEWORKS / "beside-trice/bin/python", "-E", script, f"with_{name}", QUESTION]
    command += [FRAMEWORKS / "crewai/bin/python"] * (name == "crewai")
    done = run_offline(tmp_path, command, NO_TELEMETRY | {"OPENAI_API_KEY": "dummy"}, "forecaster")
    assert (done["code"], done["faults"]) == (0, []), done["err"]
    found, served = json.loads(done["out"].splitlines()[-1]), done["served"]
    assert Path(found["trice"]).is_relative_to(FRAMEWORKS)
    assert len(served) == 2 + 2 + 1 and "max_calls" in found["limit"]

    price = list_price("https://api.openai.com/v1", "gpt-5.5")
    for run, calls in zip(found["runs"], (served[:2], served[2:4]), strict=True):
        assert run["answer"] == "It is snowing in Oslo."
        assert Usage(**run["usage"]) == usage_of(calls)
        assert run["cost"] == pytest.approx(price.cost(usage_of(calls)).total)
        messages = Trace(**run["trace"]).messages
        (call,) = (call for message in messages for call in message.tool_calls)
        (result,) = (message for message in messages if message.role == "tool")
        assert (call.name, call.id, result.text) == ("weather", result.call_id, "snowing in Oslo")
        assert any(QUESTION in message.text for message in messages) and run["steps"] >= 2
