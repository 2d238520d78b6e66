"""What `trice proxy` prints: how to reach it, each call, and the totals."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress

import click

from trice.cli.output import print_json
from trice.cli.root import plain
from trice.daily.agents import Agent
from trice.daily.providers import APIS, ROOT, base_url
from trice.daily.proxy import Account, Proxy, ProxyOptions
from trice.formats.metering import Call, Route, Usage
from trice.meter.replies import Reply
from trice.meter.routes import PROVIDERS, apis_at, cloud_of, gateway_headers, key_variable, real_key
from trice.meter.totals import Totals


def print_agent_start(agent: str, url: str, options: ProxyOptions) -> None:
    _say([f"trice: metering {agent}, history {options.history}. Its live page is at {url}/"])


def print_agent_end(agent: Agent, account: Account, as_json: bool) -> None:
    if account.totals.calls:
        lines = [_totals(account.totals)]
    else:
        lines = [f"no call reached the proxy. If {agent.name} should have made one, {agent.needs}"]
    _say(f"trice: {line}" for line in [*lines, *_troubles(account)])
    if as_json:
        print_json(account.totals)


def print_start(routes: Mapping[str, Route], proxy: Proxy, options: ProxyOptions) -> None:
    shown = [route.local["upstream"] for name, route in routes.items() if name in (ROOT, *APIS)]
    first, *settings = _settings(routes, proxy.url, proxy.password)
    opening = (
        f"Metering {', '.join(dict.fromkeys(shown))} at {proxy.url}, history {options.history}."
    )
    _say([f"{opening} {first}", *settings, f"The live page is at {proxy.url}/"])


def print_call(call: Call, reply: Reply, account: Account, *, err: bool) -> None:
    _say([f"{_call(call, reply.detail)}  |  {_totals(account.totals)}"], err)


def print_end(account: Account, as_json: bool) -> None:
    _say(f"trice: {line}" for line in _troubles(account))
    if as_json:
        print_json(account.totals)
    else:
        _say([f"Stopped after {_totals(account.totals)}"], err=False)


def _say(lines: Iterable[str], err: bool = True) -> None:
    """A terminal or a pipe that has closed is no reason to stop serving."""
    with suppress(OSError):
        click.echo("".join(f"{plain(line)}\n" for line in lines), err=err, nl=False)


def _settings(routes: Mapping[str, Route], url: str, password: str) -> list[str]:
    if root := routes.get(ROOT):
        cloud, base = cloud_of(root)
        if cloud:
            variables = cloud.variables(base, url, password)
            return ["Set these:", *(f"  {name}={value}" for name, value in variables.items())]
    lines, lent = ["Set one of:"], []
    for name, api in APIS.items():
        if (route := root or routes.get(name)) and api in apis_at(route):
            address = url + PROVIDERS[api].url_suffix if root else base_url(url, name)
            lines.append(f"  {PROVIDERS[api].url_variable}={address}")
            if name == "openai":
                lines.append(f"  for Codex: -c {shlex.quote(f'openai_base_url={address}')}")
            if gateway_headers(route) or real_key(api):
                lent.append(f"  {key_variable(api)}={password}")
    if lent:
        lines.append("A client's own key is passed on. To use the proxy's instead, also set:")
    return [*lines, *lent]


def _troubles(account: Account) -> list[str]:
    if account.unwritten:
        return [f"the ledger lacks {_calls(account.unwritten)} ({account.write_error})"]
    return []


def _call(call: Call, detail: str) -> str:
    name = call.model or call.requested_model or call.path
    if call.failure:
        return f"{name}: {detail or 'the client left before the reply'}"
    if call.kind == "unknown":
        return f"{name}: an unknown path, passed through"
    cost = f", ${call.cost.total:,.4f}" if call.cost else ""
    return f"{name}: {_usage(call.usage) if call.usage else 'usage unknown'}{cost}"


def _calls(count: int) -> str:
    return f"{count:,} call{'s' * (count != 1)}"


def _usage(usage: Usage) -> str:
    return f"{usage.input_tokens:,} in ({usage.cache_read:,} cached), {usage.output:,} out"


def _totals(totals: Totals) -> str:
    parts = [f"{_calls(totals.calls)}: {_usage(totals.usage)}"]
    if totals.cost is not None:
        parts.append(f"${totals.cost:,.4f}")
    if totals.unpriced_calls:
        parts.append("no price" if totals.cost is None else f"{totals.unpriced_calls} unpriced")
    if totals.unknown_calls:
        parts.append(f"{totals.unknown_calls} with unknown usage")
    if totals.original_bytes != totals.request_bytes:
        parts.append(f"{totals.request_bytes / totals.original_bytes - 1:+.0%} bytes sent")
    return ", ".join(parts)
