import pytest

from trice.context.cache import HOUR_S, Prompt, PromptCache, Split, cache_rules
from trice.meter.prices import list_price

CLAUDE = cache_rules("anthropic", "claude-sonnet-4-5")


def prompt(parts, changed=None):
    """Each part has 1,000 tokens."""
    made = Prompt()
    for at in range(parts):
        made.append((at, at == changed), 1000)
    return made


def test_anthropic_writes_only_at_marks_and_never_below_its_smallest_size():
    cache = PromptCache()
    assert cache.send(CLAUDE, prompt(5), [1], 0) == Split(0, 0, 5000)
    assert cache.send(CLAUDE, prompt(5), [2, 4], 0) == Split(0, 4000, 1000)
    assert cache.send(CLAUDE, prompt(5, changed=3), [5], 0) == Split(2000, 3000, 0)


@pytest.mark.parametrize(("parts", "marks", "read"), [(24, [], 5000), (25, [], 0), (40, [5], 5000)])
def test_anthropic_searches_twenty_positions_from_each_mark(parts, marks, read):
    cache = PromptCache()
    cache.send(CLAUDE, prompt(5), [5], 0)
    assert cache.send(CLAUDE, prompt(parts), [*marks, parts], 0).read == read


def test_an_entry_lasts_from_its_last_use():
    cache = PromptCache()
    reads = [cache.send(CLAUDE, prompt(2), [2], now).read for now in (0, 290, 580, 890)]
    assert reads == [0, 2000, 2000, 0]


@pytest.mark.parametrize(("model", "read"), [("gpt-5.5", 7000), ("gpt-6.2-sol", 5000)])
def test_openai_serves_any_prefix_or_in_newer_models_that_of_a_whole_request(model, read):
    cache, rules = PromptCache(), cache_rules("openai-responses", model)
    for parts in (5, 10):
        cache.send(rules, prompt(parts), [], 0)
    assert cache.send(rules, prompt(10, changed=7), [], 0).read == read


def test_prices_come_from_the_list_and_the_lifetime():
    price = list_price("", "claude-sonnet-5-6")
    short, long = (cache_rules(None, "claude-sonnet-5-6", price, s) for s in (None, HOUR_S))
    assert (short.read, short.write, long.write) == (0.05, 1.25, 2)


@pytest.mark.parametrize(
    ("api", "model", "checks"),
    [
        ("anthropic", "claude-3-5-sonnet-20241022", False),
        ("anthropic", "claude-opus-4-20250514", False),
        ("anthropic", "us.anthropic.claude-haiku-4-5-20251001-v1:0", False),
        ("openai-chat", "anthropic/claude-opus-4.8", False),
        ("anthropic", "claude-opus-5", False),
        ("anthropic", "claude-fable-5-1", True),
        ("anthropic", "claude-haiku-5-5", True),
        ("openai-chat", "claude-sonnet-5-6", True),
        ("anthropic", "claude-ballad-1", True),
        ("anthropic", "claude-opus-10", True),
        ("anthropic", "a-gateways-alias", None),
        ("openai-responses", "gpt-6.2-sol", False),
    ],
)
def test_only_models_known_not_to_check_their_prefix_are_taken_not_to(api, model, checks):
    assert cache_rules(api, model).checks_prefix is checks


def test_tidying_up_for_one_model_keeps_what_another_may_still_hold():
    cache, gpt = PromptCache(), cache_rules(None, "gpt-5.5")
    cache.send(gpt, prompt(3, changed=0), (), 0)
    cache.send(CLAUDE, prompt(5000), range(2, 5001), HOUR_S)
    assert cache.found(gpt, prompt(3, changed=0), (), HOUR_S - gpt.grace_s) == 3
