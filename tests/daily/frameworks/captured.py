"""Run one framework's program in three captures, and print what each saw."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import trice
from trice.errors import CaptureError

name, question, *python = sys.argv[1:]


def in_a_child_process(question):
    command = [*python, Path(__file__).with_name(f"{name}.py"), question]
    return subprocess.check_output(command, text=True).splitlines()[-1]


ask = in_a_child_process if python else importlib.import_module(name).ask
found = {"runs": [], "trice": trice.__file__}
for _ in range(2):
    with trice.capture(max_cost=1) as run:
        answer = ask(question)
    run.require(max_cost=0.01, min_score=50)
    figures = {"usage": dict(run.usage), "cost": run.cost, "steps": run.audit().steps}
    found["runs"].append(figures | {"answer": answer, "trace": run.trace.model_dump()})
try:
    with trice.capture(max_calls=1):
        ask(question)
except CaptureError as error:
    found["limit"] = str(error)
print(json.dumps(found))
