import pytest

from tests.kit import write_files
from trice.errors import InputError
from trice.formats.condition import Condition
from trice.formats.metering import Budget
from trice.meter.routes import route_to
from trice.trying.rehearsing import cost_of_a_task
from trice.trying.variants import conditions_from, offers


def conditions(root, *variants):
    write_files(root, {"CLAUDE.md": "Notes.", "short.md": "N.", "docs/a.txt": "A."})
    found = conditions_from(variants, root, root / "trice-try")
    for each in found.values():
        Condition.model_validate(each)
    return found


@pytest.mark.parametrize(
    ("variant", "name", "condition"),
    [
        ("model=claude-haiku-4-5", "claude-haiku-4-5", {"model": "claude-haiku-4-5"}),
        ("history=compact", "history-compact", {"history": "compact"}),
        ("without-tools=A, mcp__*", "without-A-mcp__", {"without_tools": ["A", "mcp__*"]}),
        ("env.LIMIT=a=1+2", "LIMIT-a-1-2", {"env": {"LIMIT": "a=1+2"}}),
        ("env.API_TOKEN=x7Kp2mQ9zR4tV8wY", "API_TOKEN", {"env": {"API_TOKEN": "x7Kp2mQ9zR4tV8wY"}}),
        ("args=--effort 'very low'", "args", {"args": ["--effort", "very low"]}),
        ("prompt=Be brief.", "prompt", {"prompt": "{{prompt}}\n\nBe brief."}),
        ("remove=./docs/", "no-docs", {"workspace_files": {"docs": None}}),
        ("agent=codex+model=m", "codex-m", {"adapter_profile": "codex", "model": "m"}),
    ],
)
def test_a_variant_becomes_a_named_condition(tmp_path, variant, name, condition):
    assert conditions(tmp_path, variant) == {"baseline": {}, name: condition}


def test_the_baseline_has_todays_copy_of_the_notes_that_a_variant_changes(tmp_path):
    found = conditions(tmp_path, "remove=CLAUDE.md", f"file.CLAUDE.md={tmp_path}/short.md")
    assert {name: each["workspace_files"]["CLAUDE.md"] for name, each in found.items()} == {
        "baseline": {"from": "../CLAUDE.md"},
        "no-CLAUDE.md": None,
        "with-short.md": {"from": "../short.md"},
    }


def test_no_variant_takes_a_name_that_is_in_use_or_has_a_meaning(tmp_path):
    found = conditions(tmp_path, "args=-a", "args=-b", "args=-a", "model=trice", "model=baseline")
    assert list(found) == ["baseline", "args", "args-2", "trice-3", "baseline-4"]


@pytest.mark.parametrize(
    ("variant", "cause"),
    [
        ("haiku", "should be KEY=VALUE"),
        ("modle=x", "the keys are model, "),
        ("remove=AGENTS.md", "AGENTS.md: no such file"),
        ("remove=.", "should be a file or folder in the repository"),
        ("remove=../short.md", "should be a file or folder in the repository"),
        ("args='open", "No closing quotation"),
    ],
)
def test_a_bad_variant_is_refused(tmp_path, variant, cause):
    with pytest.raises(InputError, match=cause):
        conditions(tmp_path, variant)


def test_the_baseline_is_not_handed_a_checkout_of_the_unbroken_code(tmp_path):
    write_files(tmp_path, {".claude/worktrees/a/.git": "gitdir: x", ".claude/rules/a.md": "A."})
    with pytest.raises(InputError, match="worktrees/a is a checkout"):
        conditions(tmp_path, "remove=.claude")
    assert (
        ".claude/rules"
        in conditions(tmp_path, "remove=.claude/rules")["baseline"]["workspace_files"]
    )


def route(model, **prices):
    return route_to("https://api.anthropic.com", "anthropic", model, Budget(prices=prices))


def test_only_variants_that_fit_are_offered(tmp_path):
    write_files(tmp_path, {"CLAUDE.md": "Notes."})

    def offered(agent, model):
        return [offer.variant for offer in offers(tmp_path, agent, route(model))]

    usual = ["model=claude-haiku-5-5", "remove=CLAUDE.md", "history=compact"]
    assert offered("claude-code", "claude-sonnet-4-5") == usual
    assert offered("opencode", "claude-haiku-4-5") == ["history=compact"]


def test_the_likely_cost_counts_cache_reads_writes_and_output():
    price = {"input": 0, "cache_read": 1, "cache_write": 10, "output": 100}
    cost = cost_of_a_task({"baseline": 10_000}, {"baseline": route("m", m=price)})
    read, written = 7 * 10_000 + 21 * 1500, 10_000 + 7 * 1500
    assert cost.low == pytest.approx((read + 10 * written + 100 * 8 * 300) / 1e6)
    assert cost_of_a_task({"baseline": 1}, {"baseline": route("unheard-of")}) is None
