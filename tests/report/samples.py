"""One real experiment with a regression, and results made by hand."""

import random

from tests.claims import made
from tests.kit import CALC, FIX, GREP, write_files
from trice import run_suite
from trice.claims.schedule import Schedule
from trice.claims.summary import as_counted, summarize
from trice.formats.metering import Price, Usage
from trice.formats.plan import Stopping, TaskCheck
from trice.rehearsal.scripted import Answer
from trice.rehearsal.scripted.server import ScriptedServer
from trice.report.results import Results

HOSTILE = "</script><!--<script><img src=x onerror=document.title='run'>&amp; @STYLE@ \\g<0>"
SECRET = "Only the conversation holds this line"

AGENT = """
import json, os, subprocess, urllib.request
messages = [{"role": "user", "content": os.environ["TRICE_TASK_ID"]}]
while True:
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = json.dumps({"model": "m", "messages": messages}).encode()
    reply = json.load(urllib.request.urlopen(url, body))["choices"][0]["message"]
    if "```" not in reply["content"]:
        break
    ran = subprocess.getoutput(reply["content"].split("```")[1].removeprefix("bash"))
    messages += [reply, {"role": "user", "content": "Observation:\\n" + ran}]
"""


def model(messages, _tools):
    """Reads one file twice. On t1 it goes astray if the second reading was shortened."""
    turn = sum(message.role == "assistant" for message in messages)
    commands = ["cat long.txt", "cat ./long.txt", FIX, "cat calc.py"]
    if turn >= 2 and messages[0].text == "t1" and messages[4].text != messages[2].text:
        commands[2:] = ["cat hostile.txt >> calc.py"]
    size = sum(len(message.text) for message in messages) // 4
    usage = Usage(fresh_input=100, cache_read=size, output=10)
    return Answer(f"```bash\n{commands[turn]}\n```" if commands[turn:] else "Done.", usage=usage)


def regressed(lab, script=model, conditions=None):
    """Two clusters of two pairs. In the variant t1 fails, with hostile text in its diff and log."""
    files = CALC | {"long.txt": "".join(f"{SECRET}: {n}\n" for n in range(100))}
    write_files(lab.root / "a", files)
    write_files(lab.root / "b", files | {"hostile.txt": HOSTILE + "\n", "<b>.txt": "b\n" * 900})
    command = ["{{python}}", "-IS", "-c", AGENT]
    profile = lab.write("agent.json", {"command": command, "api": "openai-chat", "model": "m"})
    with ScriptedServer(script) as server:
        lab.suite(
            {},
            {"repo": "b"},
            repo="a",
            adapter_profile=profile,
            upstream=server.upstream("openai-chat"),
            verify_cmd=["sh", "-c", 'cat calc.py; "$@"', "-", *GREP],
            conditions=conditions or {"trice": {"history": "dedupe"}},
            prices={"m": {"input": 10, "cache_read": 1, "cache_write": 10, "output": 50}},
            replicates=2,
        )
        return run_suite(lab.root / "suite.json", lab.out, sandbox="none").out_dir


def bills(usual, failing=0, tokens=None):
    """A condition's trials cost about `usual` dollars, and fail on the first `failing` tasks."""

    def keys(n, replicate):
        size, luck = 1 + n % 7, random.Random(f"{usual} {n} {replicate}").uniform(0.7, 1.3)
        return {
            "cost": round(usual * size * luck, 6),
            "tokens": round((tokens or 1000) * size * luck),
            "outcome": "failed" if n < failing else "passed",
        }

    return keys


def three_variants(names=("no-notes", "haiku", "squeezed"), **changes):
    """Sixty tasks in one repository. The first variant is undecided, the second is adopted though
    it takes more tokens, and the third is rejected though it takes fewer.
    """
    tasks = [made.task(n, variants=names, source=made.source(0), replicates=1) for n in range(60)]
    own = bills(0.08, failing=4), bills(0.041, tokens=1500), bills(0.186, tokens=600)
    conditions = {"baseline": bills(0.1), **dict(zip(names, own, strict=True)), **changes}
    return by_hand(made.plan(tasks, variants=names), **conditions)


def agent(turns=6, size=1, caches=True, price=1, failing=(), noise=0.15):
    """A conversation that grows with each call, at prices like a real model's."""
    rates = Price(
        input=3 * price, cache_read=0.3 * price, cache_write=3.75 * price, output=15 * price
    )

    def keys(n, replicate):
        luck = random.Random(f"{turns} {size} {price} {n} {replicate}").lognormvariate(0, noise)
        step, calls = round(6000 * size * luck * (1 + n % 3)), []
        for turn in range(turns):
            read = turn * step * caches
            usage = Usage(cache_read=read, cache_write=(turn + 1) * step - read, output=300)
            calls.append(made.changed(made.call(1), usage=usage, cost=rates.cost(usage)))
        return {"calls": calls, "outcome": "failed" if n in failing else "passed"}

    return keys


def experiment(tasks, stop_early=False, lost=None, **variants):
    """In one repository, with tasks of two kinds. No trial ran on the tasks that `lost` picks."""
    names, kinds = tuple(variants), ("history", "mutation", "mutation")
    planned = [
        made.task(n, variants=names, source=made.source(0), replicates=1, kind=kinds[n % 3])
        for n in range(tasks)
    ]
    stopping = Stopping(looks=Schedule.for_tasks(planned).sizes) if stop_early else None
    plan = made.plan(planned, variants=names, stopping=stopping)
    gone = {int(task[1:]) for task, _ in plan.pairs_in_order()[lost:]} if lost else ()
    conditions = {
        name: lambda n, replicate, keys=keys: None if n in gone else keys(n, replicate)
        for name, keys in {"baseline": agent(), **variants}.items()
    }
    return by_hand(plan, **conditions)


def win():
    return experiment(60, haiku=agent(turns=7, price=1 / 3))


def loss():
    """Its calls are smaller, but it breaks the cache and a task."""
    return experiment(20, squeezed=agent(size=0.7, caches=False, failing={3}))


def undecided():
    return experiment(12, **{"no-notes": agent(size=0.85, failing={1}, noise=0.5)})


def twelve():
    """It stops early, and the money ran out after 20 of its 150 tasks."""
    variants = {
        "haiku": agent(turns=7, price=1 / 3),
        "small-model-and-pack": agent(size=0.8, price=0.4),
        "short-prompt": agent(size=0.9),
        "no-notes": agent(size=0.8),
        "fewer-tools": agent(size=0.7),
        "terse": agent(turns=5),
        "squeezed": agent(size=0.7, caches=False),
        "opus": agent(turns=5, price=5),
        "plan-first": agent(turns=10),
        "code-index": agent(size=1.6),
        "no-tests": agent(turns=3, failing=range(0, 150, 2)),
        "tiny": agent(price=0.1, failing=range(150)),
    }
    return experiment(150, stop_early=True, lost=20, **variants)


def rows(page, section):
    return [row.split("\t") for row in page.locator(f"#{section} tbody tr").all_inner_texts()]


def by_hand(plan, read=None, **conditions):
    """As `made.receipts` takes them."""
    receipts = sorted(made.receipts(plan, **conditions), key=lambda receipt: receipt.key)
    context = made.receipt(plan, next(plan.trials())).context
    check = TaskCheck(contexts=dict.fromkeys(plan.conditions, context))
    plan = made.changed(plan, checks={task.task_id: check for task in plan.tasks} | plan.checks)
    counted = sorted(as_counted(plan, receipts, ()), key=lambda receipt: receipt.key)
    return Results(plan, counted, summarize(plan, receipts), made.SHA, read, has_divergences=False)
