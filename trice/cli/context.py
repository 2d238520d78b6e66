"""`trice context`."""

from pathlib import Path

import click

from trice.cli.root import PATH, command, json_option, plain
from trice.cli.suite import sandbox_option
from trice.errors import InputError


@command(
    "context",
    "Agents, context and traces",
    'trice context --repo . --prompt-file issue.md --verify-cmd "pytest -q"',
)
@click.option("--repo", type=PATH, default=".", help="The source directory [.].")
@click.option("--prompt-file", type=PATH, help="The task, as the agent would get it.")
@click.option("--prompt", help="The same, as text.")
@click.option("--verify-cmd", help="Run this on a copy, and use how it fails.")
@click.option(
    "--budget-bytes",
    type=click.IntRange(0, 10**9),
    help="[what a suite would allow: 0.3 of `full`, at most 120,000]",
)
@click.option("--policy", default="pack", help="pack, full, or your own module:function.")
@sandbox_option
@json_option
def context(
    repo: Path,
    prompt_file: Path | None,
    prompt: str | None,
    verify_cmd: str | None,
    budget_bytes: int | None,
    policy: str,
    sandbox: str,
    as_json: bool,
) -> None:
    """Print the pack: what a task needs of a repository."""
    import sys
    from dataclasses import replace

    from trice.cli.output import print_json
    from trice.context.policies import build_contexts, context_policy
    from trice.formats.files import read_text
    from trice.runner.plan.feedback import DEFAULT_BUDGET_RATIO
    from trice.runner.preview import request_for

    if (prompt is None) == (prompt_file is None):
        raise InputError("give either --prompt-file or --prompt")
    text = (read_text(prompt_file) if prompt_file else prompt or "").strip()
    if not text:
        raise InputError(f"{prompt_file or '--prompt'}: it is empty")
    chosen = context_policy(policy)
    request, remark = request_for(repo, text, verify_cmd, sandbox, prompt_file)
    if remark:
        click.echo(f"trice: {plain(remark)}", err=True)

    if budget_bytes is None:
        made, budget = build_contexts([policy], request, DEFAULT_BUDGET_RATIO)[policy]
    else:
        made, budget = chosen(replace(request, budget_bytes=budget_bytes)), budget_bytes
    if as_json:
        print_json(
            {
                "policy": policy,
                "budget_bytes": budget,
                "size_bytes": len(made.text.encode()),
                "failing_tests_traced": request.execution.failed,
                "decisions": [decision.model_dump() for decision in made.decisions],
                "text": made.text,
            }
        )
    elif sys.stdout.isatty():
        for line in made.text.splitlines():
            click.echo(plain(line.expandtabs()))
    else:
        click.echo(made.text.encode(), nl=False)
