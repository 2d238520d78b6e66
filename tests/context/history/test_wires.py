"""The guarantees that span requests, on the bodies that go to each API."""

import json
import random
from itertools import pairwise

import pytest

from tests.meter.bench import APIS
from tests.meter.test_rewriting import conversation, rewriter
from trice.context.history import history_policy
from trice.meter.requests import encode, read_request


def sent_turns(api, name, seed, turns):
    """Of each request of one growing conversation."""
    path, body = conversation(api, random.Random(seed), turns)
    key = next(key for key in ("messages", "input", "contents") if key in body)
    is_reply = [
        item.get("role") in ("assistant", "model")
        or item.get("type") in ("reasoning", "function_call")
        for item in body[key]
    ]
    ends = [at for at, pair in enumerate(pairwise(is_reply), 1) if pair == (False, True)]
    session, sent = rewriter(history_policy(name)), []
    for end in [*ends, len(is_reply)]:
        request = read_request("POST", path, encode(body | {key: body[key][:end]}))
        session.rewrite(request)
        sent.append(json.loads(request.body)[key])
    assert sent[-1] != body[key]
    return sent


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("api", APIS)
def test_dedupe_resends_every_earlier_turn_as_it_was_first_sent(api, seed):
    for earlier, later in pairwise(sent_turns(api, "dedupe", seed, 11)):
        assert later[: len(earlier)] == earlier


@pytest.mark.parametrize("name", ["dedupe", "compact", "mask"])
def test_nothing_before_a_thinking_block_changes_once_the_model_has_signed_it(name):
    sent = sent_turns("anthropic", name, 1, 14)
    bound = [pair for pair in pairwise(sent) if '"signature"' in json.dumps(pair[1])]
    assert bound
    assert all(later[: len(earlier)] == earlier for earlier, later in bound)
