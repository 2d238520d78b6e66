"""How long an audit takes, by the number of steps.

    python benchmarks/audit_speed.py [DATA]

The long traces are real runs joined end to end, over and over, so their steps have real sizes.
With no data they are made up. Each figure is the median of 7 audits of a trace already read,
with a price for its model.
"""

import itertools
import json
import random
import statistics
import sys
import time
from pathlib import Path

from trice.audit.scoring import LONGEST_REPLAYED, audit
from trice.formats.audit import Settings
from trice.formats.metering import Price
from trice.formats.trace import Message, ToolCall, Trace
from trice.traces import read_traces, trace_files

ROOT = Path(__file__).resolve().parent.parent
PRICE = Price(input=3, cache_read=0.3, cache_write=3.75, output=15)
SETS = {
    "mini-swe-agent": "coding/mini-swe-agent",
    "moatless": "coding/moatless",
    "tau-bench": "tau-bench",
}


def joined(runs, steps):
    """The first run's opening, then every run from its first reply."""
    messages, replies = [], 0
    for run in itertools.cycle(runs):
        start = next(i for i, message in enumerate(run.messages) if message.role == "assistant")
        for message in run.messages[start if messages else 0 :]:
            if message.role == "assistant" and (replies := replies + 1) > steps:
                return Trace(messages=tuple(messages))
            messages.append(message)
    raise ValueError("there are no runs to join")


def made_up():
    draw = random.Random(0)
    words = [f"word{n}" for n in range(3000)]
    messages = [Message(role="user", text=" ".join(draw.choices(words, k=200)))]
    for n in range(10_000):
        arguments = json.dumps({"command": f"cat src/file{draw.randrange(500)}.py"})
        call = ToolCall(id=str(n), name="bash", arguments=arguments)
        prose = " ".join(draw.choices(words, k=40))
        output = "\n".join(" ".join(draw.choices(words, k=6)) for _ in range(25))
        messages.append(Message(role="assistant", text=prose, tool_calls=(call,)))
        messages.append(Message(role="tool", text=output, call_id=str(n)))
    return [Trace(messages=tuple(messages))]


def milliseconds(trace, settings, repeats=7):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        audit(trace, settings, lambda _: PRICE)
        times.append(1000 * (time.process_time() - start))
    return round(statistics.median(times), 1)


def main():
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared" / "data"
    sets = {"made up": made_up()}
    for name, folder in SETS.items() if data.is_dir() else ():
        sets[name] = [t for file in trace_files([data / folder]) for t in read_traces(file)]
    results = {}
    for name, runs in sets.items():
        short, long = joined(runs, 1000), joined(runs, 10_000)
        small, large = milliseconds(short, Settings()), milliseconds(long, Settings())
        replayed = milliseconds(joined(runs, LONGEST_REPLAYED), Settings(replay=True), 1)
        results[name] = {
            "kb_per_1000_steps": len(short.model_dump_json(exclude_defaults=True)) // 1000,
            "cpu_ms_1000_steps": small,
            "cpu_ms_10000_steps": large,
            "ratio": round(large / small, 1),
            f"cpu_ms_{LONGEST_REPLAYED}_steps_with_three_replays": replayed,
        }
        print(name, results[name])
    out = ROOT / "results" / "benchmarks" / "audit_speed.json"
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
