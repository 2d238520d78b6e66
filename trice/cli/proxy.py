"""`trice proxy`: the meter alone, for daily use."""

from typing import TYPE_CHECKING

import click

from trice.cli.root import command, json_option, plain

if TYPE_CHECKING:
    from trice.formats.metering import Call, Route, Usage
    from trice.meter.replies import Reply
    from trice.meter.totals import Totals


@command("proxy", "Agents, context and traces", "trice proxy --upstream https://api.anthropic.com")
@click.option("--upstream", required=True, metavar="URL", help="The provider's base URL.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8484, help="0 takes any free one [8484]."
)
@click.option(
    "--history",
    default="off",
    metavar="POLICY",
    help="off, dedupe, compact, mask or module:function [off].",
)
@json_option
def proxy(upstream: str, port: int, history: str, as_json: bool) -> None:
    """Run the meter alone, and print running totals.

    It listens on loopback until it is stopped, and writes no file. A client's own key is passed
    on. One that gives the key printed at the start is lent the one in the provider's variable.
    """
    import os
    import secrets
    import signal
    from contextlib import suppress

    from trice.cli.output import print_json
    from trice.context.history import history_policy
    from trice.errors import InputError
    from trice.formats.metering import Budget
    from trice.meter.routes import cloud_of, require_key, route_to
    from trice.meter.server import Meter
    from trice.meter.totals import Totals

    route, policy = route_to(upstream, "openai-chat", "", Budget()), history_policy(history)
    if route.local["upstream"].removesuffix("/v1") in (
        f"http://127.0.0.1:{port}",
        f"http://localhost:{port}",
    ):
        raise InputError(f"--upstream is the proxy's own port, {port}; give another --port")
    if cloud_of(route)[0]:
        require_key(route)
    totals = Totals()

    def show(call: Call, _: object, reply: Reply) -> None:
        nonlocal totals
        if call.kind != "free":
            totals = totals.plus(call)
            with suppress(OSError):
                click.echo(plain(f"{_call(call, reply.detail)}  |  {_totals(totals)}"), err=as_json)

    # Blocked before any thread starts, so that only `sigwait` sees them.
    stops = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    try:
        meter = Meter(port)
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise InputError(f"can't listen on port {port}: {why}; give another --port") from None
    with meter:
        password = f"trice-{secrets.token_hex(16)}"
        url = meter.open_to_all(route, policy, show, password).url
        first, *settings = _settings(route, url, password)
        lines = [f"Metering {route.local['upstream']} at {url}, history {history}. {first}"]
        lines += settings
        click.echo("\n".join(map(plain, lines)), err=True)
        stop = signal.sigwait(stops)
    if as_json:
        print_json(totals)
    else:
        click.echo(f"Stopped after {_totals(totals)}")
    click.get_current_context().exit(130 if stop == signal.SIGINT else 0)


def _settings(route: Route, url: str, password: str) -> list[str]:
    from trice.meter import routes

    cloud, base = routes.cloud_of(route)
    if cloud:
        variables = cloud.variables(base, url, password)
        return ["Set these:", *(f"  {name}={value}" for name, value in variables.items())]
    apis, has_headers = routes.apis_at(route), routes.gateway_headers(route)
    providers = (routes.PROVIDERS[api] for api in apis)
    lines = ["Set one of:", *sorted({f"  {p.url_variable}={url}{p.url_suffix}" for p in providers})]
    if lent := {routes.key_variable(api) for api in apis if has_headers or routes.real_key(api)}:
        lines.append("A client's own key is passed on. To use the proxy's instead, also set:")
        lines += [f"  {variable}={password}" for variable in sorted(lent)]
    return lines


def _call(call: Call, detail: str) -> str:
    name = call.model or call.requested_model or call.path
    if call.failure:
        return f"{name}: {detail or 'the client left before the reply'}"
    if call.kind == "unknown":
        return f"{name}: an unknown path, passed through"
    return f"{name}: {_usage(call.usage) if call.usage else 'usage unknown'}"


def _usage(usage: Usage) -> str:
    return f"{usage.input_tokens:,} in ({usage.cache_read:,} cached), {usage.output:,} out"


def _totals(totals: Totals) -> str:
    parts = [f"{totals.calls:,} call{'s' * (totals.calls != 1)}: {_usage(totals.usage)}"]
    if totals.cost is not None:
        parts.append(f"${totals.cost:,.4f}")
    if totals.unpriced_calls:
        parts.append("no price" if totals.cost is None else f"{totals.unpriced_calls} unpriced")
    if totals.unknown_calls:
        parts.append(f"{totals.unknown_calls} with unknown usage")
    if totals.original_bytes != totals.request_bytes:
        parts.append(f"{totals.request_bytes / totals.original_bytes - 1:+.0%} bytes sent")
    return ", ".join(parts)
