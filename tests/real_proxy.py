"""Real agents under `trice proxy -- AGENT`, as a user starts them. `make test-agents` runs this."""

import base64
import json
import os
from datetime import UTC, datetime

import pytest

from tests.daily.offline import GATEWAY, run_offline, usage_of
from tests.kit import TRICE, commit, write_files
from trice.formats.ledger import ledger_files, read_ledger
from trice.formats.metering import Usage
from trice.suites import toy

AGENTS = os.environ["AGENTS"].split()
KEY = "a-dummy-key"

CLAUDE = ["claude", "-p", toy.PROMPT, "--allowedTools", "Bash", "--model", "claude-sonnet-5-6"]
CODEX = ["codex", "exec", "--dangerously-bypass-approvals-and-sandbox", "-m", "gpt-5.5", toy.PROMPT]
GEMINI = ["gemini", "-p", toy.PROMPT, "--approval-mode", "yolo", "-m", "gemini-3.8-flash"]
AIDER = ["aider", "--model", "openai/gpt-5.5", "--edit-format", "diff", "--message", toy.PROMPT]
MINI = ["mini", "--model", "openai/gpt-5.5", "--yolo", "--exit-immediately", "--task", toy.PROMPT]
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MSWEA_CONFIGURED": "true",
    "MSWEA_COST_TRACKING": "ignore_errors",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
}
NO_ANALYTICS = "[analytics]\nenabled = false\n"
OWN_PROVIDER = f"""model_provider = "work"
{NO_ANALYTICS}
[model_providers.work]
name = "Work"
base_url = "https://{GATEWAY}/llm/v1"
env_key = "WORK_KEY"
"""


def made_up_login():
    """Codex reads the plan from a token's claims, and leaves its signature to the provider."""
    plan = {"chatgpt_plan_type": "plus", "chatgpt_account_id": KEY}
    claims = json.dumps({"exp": 4102444800, "https://api.openai.com/auth": plan}).encode()
    token = f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.{KEY}"
    tokens = dict.fromkeys(("id_token", "access_token", "refresh_token"), token)
    now = datetime.now(UTC).isoformat()
    return {"auth_mode": "chatgpt", "tokens": tokens | {"account_id": KEY}, "last_refresh": now}


def opencode(model):
    provider, _, name = model.partition("/")
    settings = {"permission": {"bash": "allow"}, "provider": {provider: {"models": {name: {}}}}}
    settings["$schema"] = "https://opencode.ai/config.json"
    return (
        ["opencode", "run", "--model", model, toy.PROMPT],
        {f"{provider.upper()}_API_KEY": KEY},
        {".config/opencode/opencode.json": json.dumps(settings)},
    )


# The profile's name, the command, its variables, the user's settings, and where its calls belong.
CASES = {
    "claude": ("claude-code", CLAUDE, {"ANTHROPIC_API_KEY": KEY}, {}, "api.anthropic.com/v1/"),
    "claude on a subscription": (
        *("claude-code", CLAUDE, {"CLAUDE_CODE_OAUTH_TOKEN": KEY}, {}),
        "api.anthropic.com/v1/",
    ),
    "claude with a gateway in its settings": (
        "claude-code",
        [*CLAUDE, "--settings", json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": KEY}})],
        {},
        {".claude/settings.json": f'{{"env": {{"ANTHROPIC_BASE_URL": "https://{GATEWAY}/a"}}}}'},
        f"{GATEWAY}/a/v1/messages",
    ),
    "codex": (
        *("codex", CODEX, {"CODEX_API_KEY": KEY}, {".codex/config.toml": NO_ANALYTICS}),
        "api.openai.com/v1/responses",
    ),
    "codex on a plan": (
        *("codex", CODEX, {}),
        {".codex/config.toml": NO_ANALYTICS, ".codex/auth.json": json.dumps(made_up_login())},
        "chatgpt.com/backend-api/codex/responses",
    ),
    "codex with a provider in its settings": (
        *("codex", [*CODEX, "-c", "hide_agent_reasoning=true"], {"WORK_KEY": KEY}),
        {".codex/config.toml": OWN_PROVIDER},
        f"{GATEWAY}/llm/v1/responses",
    ),
    "gemini": (
        *("gemini-cli", GEMINI, {"GEMINI_API_KEY": KEY}),
        {".gemini/settings.json": '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'},
        "generativelanguage.googleapis.com/v1beta/",
    ),
    "opencode at openai": ("opencode", *opencode("openai/gpt-5.5"), "api.openai.com/v1/"),
    "opencode at anthropic": (
        *("opencode", *opencode("anthropic/claude-sonnet-5-6")),
        "api.anthropic.com/v1/messages",
    ),
    "aider": (
        "aider",
        [*AIDER, "--yes-always", "--no-check-update", "--no-analytics", toy.FILE],
        *({"OPENAI_API_KEY": KEY}, {}, "api.openai.com/v1/"),
    ),
    "mini": ("mini-swe-agent", MINI, {"OPENAI_API_KEY": KEY}, {}, "api.openai.com/v1/"),
}


@pytest.mark.parametrize("case", [name for name in CASES if CASES[name][0] in AGENTS])
def test_its_calls_go_where_they_would_have_gone_and_each_is_in_the_ledger(tmp_path, case):
    _, command, env, settings, destination = CASES[case]
    home = write_files(tmp_path / "home", settings)
    commit(tmp_path / "work", {toy.FILE: "add = lambda a, b: a - b\n"})
    proxy = [*TRICE, "proxy", "--history", "compact", "--", *command]
    run = run_offline(tmp_path, proxy, QUIET | env)

    assert (run["code"], run["faults"]) == (0, []), run["err"]
    assert "a + b" in (tmp_path / "work" / toy.FILE).read_text()
    for served in run["served"]:
        assert (served["headers"]["host"] + served["target"]).startswith(destination)
        assert KEY in " ".join(served["headers"].values())
    assert {name: (home / name).read_text() for name in settings} == settings

    (ledger,) = ledger_files(home / ".local/share/trice/ledger")
    entries = read_ledger(ledger).entries
    assert len(entries) == len(run["served"]) > 0
    assert Usage.total(entry.usage for entry in entries) == usage_of(run["served"])
    assert {entry.project for entry in entries} == {str(tmp_path / "work")}
    assert "calc" not in ledger.read_text() and KEY not in ledger.read_text()
    # A side call may ask for terms that have no list price.
    assert all(entry.cost for entry in entries if entry.model in " ".join(command))
    assert f"${sum(entry.cost.total for entry in entries if entry.cost):,.4f}" in run["err"]

    logs = [*home.glob(".claude/projects/*/*.jsonl"), *home.glob(".codex/sessions/**/*.jsonl")]
    if command[0] in ("claude", "codex"):
        (log,) = logs
        assert all(entry.session in log.name for entry in entries)
        assert all(entry.response_id in log.read_text() for entry in entries)
        assert len({entry.conversation for entry in entries}) == 1

    # Most agents' own logs hold these calls too.
    totals = json.loads(run_offline(tmp_path, [*TRICE, "cost", "--json"], {})["out"])["totals"]
    assert Usage(**{kind: totals[kind] for kind in Usage.model_fields}) == usage_of(run["served"])
