"""Small traces, written as lists of moves."""

import itertools
import json

from click.testing import CliRunner

from trice.audit.scoring import audit
from trice.cli import main
from trice.formats.audit import Settings
from trice.formats.metering import Usage
from trice.formats.trace import Message, ToolCall, Trace

_IDS = itertools.count()
TASK = "Fix the rounding of invoice totals in billing.py so that the cents always add up."


def call(tool, arguments, result, *, failed=False, prose="", usage=None):
    made = ToolCall(id=f"c{next(_IDS)}", name=tool, arguments=json.dumps(arguments))
    return [
        Message(role="assistant", text=prose, tool_calls=(made,), usage=usage and Usage(**usage)),
        Message(role="tool", text=result, call_id=made.id, is_error=failed),
    ]


def sh(command, result=None, **options):
    return call(
        "bash", {"command": command}, command.upper() if result is None else result, **options
    )


def say(text):
    return [Message(role="assistant", text=text)]


def user(text):
    return [Message(role="user", text=text)]


def looks(*names):
    return [message for name in names for message in sh(f"ls {name}")]


def run(*moves, **fields):
    return Trace(messages=(*user(TASK), *(m for move in moves for m in move)), **fields)


def report(*moves, **fields):
    return audit(run(*moves, **fields), Settings(replay=False))


def found(signal, *moves):
    return [finding.step for finding in report(*moves).findings if finding.signal == signal]


def listing(name, lines=30):
    return "\n".join(f"line {number} of the file {name}, with more" for number in range(lines))


def by(model, *moves, **fields):
    trace = run(*moves, **fields)
    named = [
        message.model_copy(update={"model": model}) if message.role == "assistant" else message
        for message in trace.messages
    ]
    return trace.model_copy(update={"messages": tuple(named)})


def trice(*args, code=0):
    done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return json.loads(done.stdout) if "--json" in args and code != 2 else done.output
