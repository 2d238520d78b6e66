"""`trice proxy`: the meter for daily use, around one agent or on its own."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from trice.cli.root import PATH, command, json_option
from trice.errors import InputError

if TYPE_CHECKING:
    from trice.daily.proxy import ProxyOptions
    from trice.formats.metering import Budget

DEFAULT_PORT = 8484

# The root command sets this for TRICE's own sake, and an agent should not inherit it.
_NOT_THE_USERS = {"PYDANTIC_DISABLE_PLUGINS"} - os.environ.keys()


@command(
    "proxy",
    "Agents, context and traces",
    "trice proxy --history compact -- claude",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("agent", metavar="[-- AGENT...]", nargs=-1)
@click.option("--upstream", metavar="URL", help="By default, where the calls would go anyway.")
@click.option(
    "--history",
    default="off",
    metavar="POLICY",
    help="off, dedupe, compact, mask or module:function [off].",
)
@click.option(
    "--without-tools",
    metavar="NAMES",
    multiple=True,
    help="Tools or MCP servers to leave out of each request, separated by commas.",
)
@click.option("--prices", type=PATH, metavar="FILE", help="JSON prices by model, as in a suite.")
@click.option(
    "--ledger", type=PATH, metavar="DIR", help="The ledger's folder [where `trice cost` looks]."
)
@click.option("--no-ledger", is_flag=True, help="Keep nothing once the proxy has stopped.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"0 takes any free one [{DEFAULT_PORT}; 0 with an agent].",
)
@click.option("--host", default="127.0.0.1", help="Any but loopback needs TRICE_PROXY_TOKEN.")
@json_option
def proxy(
    agent: tuple[str, ...],
    upstream: str | None,
    history: str,
    without_tools: tuple[str, ...],
    prices: Path | None,
    ledger: Path | None,
    no_ledger: bool,
    port: int | None,
    host: str,
    as_json: bool,
) -> None:
    """Run an agent through the meter, and keep a ledger of its cost.

    With no AGENT it serves any client until it is stopped. Either way it also serves a live page
    of the ledger, which holds no text of any conversation. Clients keep their own keys.
    """
    import tempfile

    from trice.audit.files import read_prices
    from trice.daily.proxy import ProxyOptions
    from trice.evidence.overwriting import guard
    from trice.formats.metering import Budget
    from trice.locations import ledger_dir

    if ledger and no_ledger:
        raise InputError("give --ledger or --no-ledger, not both")
    guard(ledger, [prices])
    budget = Budget(prices=read_prices(prices) if prices else {})
    with tempfile.TemporaryDirectory(prefix="trice-") as folder:
        scratch = Path(folder)
        options = ProxyOptions(
            ledger=scratch / "ledger" if no_ledger else ledger or ledger_dir(),
            host=host,
            port=(0 if agent else DEFAULT_PORT) if port is None else port,
            history=history,
            without_tools=tuple(" ".join(without_tools).replace(",", " ").split()),
        )
        if agent:
            code = _run_agent(agent, upstream, budget, options, scratch, as_json)
        else:
            code = _serve(upstream, budget, options, as_json)
    click.get_current_context().exit(code)


def _run_agent(
    words: tuple[str, ...],
    upstream: str | None,
    budget: Budget,
    options: ProxyOptions,
    scratch: Path,
    as_json: bool,
) -> int:
    """The terminal is the agent's, so nothing is printed while it runs."""
    from dataclasses import replace

    from trice.cli.output import proxy as output
    from trice.daily.agents import agent_of
    from trice.daily.foreground import run_in_foreground
    from trice.daily.providers import routes_to, variables_for
    from trice.daily.proxy import Proxy
    from trice.formats.base import printable

    agent = agent_of(words)
    upstreams = dict.fromkeys(agent.providers, upstream) if upstream else agent.upstreams()
    routes = routes_to(upstreams, budget)
    options = replace(options, agent=printable(agent.name), project=printable(os.getcwd()))
    with Proxy(routes, options) as running:
        variables = variables_for(routes, running.url, running.password)
        started, variables = agent.through(variables, upstream, scratch)
        env = {name: os.environ[name] for name in os.environ.keys() - _NOT_THE_USERS}
        output.print_agent_start(agent.name, running.url, options)
        code = run_in_foreground(started, env | variables)
    output.print_agent_end(agent, running.account, as_json)
    return code


def _serve(upstream: str | None, budget: Budget, options: ProxyOptions, as_json: bool) -> int:
    import signal
    from functools import partial

    from trice.cli.output import proxy as output
    from trice.daily.providers import routes_to
    from trice.daily.proxy import Proxy, standing_upstreams

    routes = routes_to(standing_upstreams(upstream, options.port), budget)
    # Blocked before any thread starts, so that only `sigwait` sees them.
    stops = {signal.SIGINT, signal.SIGTERM}
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` ignores it.
        stops.add(signal.SIGHUP)
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    with Proxy(routes, options, partial(output.print_call, err=as_json)) as running:
        output.print_start(routes, running, options)
        stop = signal.sigwait(stops)
    output.print_end(running.account, as_json)
    return 130 if stop == signal.SIGINT else 0
