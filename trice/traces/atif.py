"""The Agent Trajectory Interchange Format, read and written.

What ATIF has no field for goes under `extra`, so that a trace comes back as it left.
"""

from collections.abc import Iterator
from typing import Any

from trice.formats.metering import Usage
from trice.formats.trace import Event, Message, ToolCall, Trace
from trice.traces.dialects import content_text
from trice.traces.usage import Outside, proven_outside, read_usage
from trice.traces.values import Record, as_text, at, decoded, each

VERSION = "ATIF-v1.8"
_CACHE_WRITE = "cache_creation_input_tokens"
_RAW = "raw_arguments"
_OUTSIDE = {"opencode": Outside.WRITES, "mimo": Outside.WRITES}
"""What Harbor's converters for these agents leave out of `prompt_tokens`."""
_OF_TRACE = {"goal", "passed", "ending", "events", "output_is_partial", "project", "parent"}
_OF_MESSAGE = {
    "is_error",
    "signed",
    "tokens",
    "context",
    "time",
    "hour_writes",
    "parts",
    "reply_id",
}


def recognises(record: Record) -> bool:
    return str(record.get("schema_version")).startswith("ATIF") or (
        "steps" in record and isinstance(record.get("agent"), dict)
    )


def read(records: list[Record]) -> Iterator[Trace]:
    """Each trajectory, then its embedded subagents."""
    for record in records:
        yield _trajectory(record)
        with at("subagent_trajectories"):
            yield from read(_subagents(record, asides=False))


def write(trace: Trace) -> Record:
    steps: list[Record] = []
    askers: dict[str | None, Record] = {}
    for message in trace.messages:
        if message.role == "tool":
            _add_result(steps, askers.get(message.call_id), message)
        else:
            steps.append(_written_step(len(steps) + 1, message))
            askers |= {call.id: steps[-1] for call in message.tool_calls}
    model = next((message.model for message in trace.messages if message.model), None)
    totals = {f"total_{k}": v for k, v in _metrics(trace.total_usage).items() if k != "extra"}
    if trace.total_usage and trace.total_usage.cache_write:
        totals["extra"] = {_CACHE_WRITE: trace.total_usage.cache_write}
    return _present(
        schema_version=VERSION,
        session_id=trace.name,
        agent=_present(name=trace.agent or "unknown", version="unknown", model_name=model),
        steps=steps,
        subagent_trajectories=[
            write(Trace(agent=trace.agent, messages=aside))
            | {"trajectory_id": f"aside-{number}", "extra": {"trice": {"aside": True}}}
            for number, aside in enumerate(filter(None, trace.asides), 1)
        ]
        or None,
        final_metrics=_present(**totals, total_cost_usd=trace.cost, total_steps=len(steps)),
        extra=_ours(trace, _OF_TRACE, own_total=True if trace.usage else None),
    )


def _subagents(record: Record, asides: bool) -> list[Record]:
    listed = record.get("subagent_trajectories") or ()
    return [inner for inner in listed if bool(_ours_in(inner, {"aside"})) == asides]


def _trajectory(record: Record) -> Trace:
    steps = record["steps"]
    # One step whose prompt count can't hold its cached tokens shows how the recorder counts all.
    proofs = each("steps", steps, lambda step: proven_outside(_counts(step.get("metrics"))))
    outside = max([*proofs, _OUTSIDE.get(record["agent"]["name"], Outside.NONE)])
    threads: dict[str | None, list[Message]] = {None: []}
    events = []
    for index, step in enumerate(steps):
        with at("steps", index):
            extra = step.get("extra") or {}
            thread = extra.get("agent_id", "subagent") if extra.get("is_sidechain") else None
            if extra.get("context_management") and not thread:
                events.append(Event(kind="compaction", after=len(threads[None])))
            said = _step(step, record["agent"].get("model_name"), outside)
            threads.setdefault(thread, []).extend(said)
    messages, *asides = map(tuple, filter(None, threads.values())) if steps else [()]
    asides += [_trajectory(inner).messages for inner in _subagents(record, asides=True)]
    final = record.get("final_metrics") or {}
    ours = _ours_in(record, _OF_TRACE | {"own_total"})
    totals = {key.removeprefix("total_"): value for key, value in _counts(final).items()}
    stated = _usage(totals | {"total_tokens": totals.get("tokens")}, outside)
    counted = [message.usage for part in (messages, *asides) for message in part if message.usage]
    if counted and not ours.get("own_total"):
        stated = None if _covers_others(record) else _if_more(stated, Usage.total(counted))
    ours.pop("own_total", None)
    return Trace(
        name=record.get("trajectory_id") or record.get("session_id"),
        agent=None if record["agent"]["name"] == "unknown" else record["agent"]["name"],
        messages=messages,
        asides=tuple(asides),
        usage=stated,
        cost=final.get("total_cost_usd"),
        **{"events": events} | ours,
    )


def _covers_others(record: Record) -> bool:
    """Whether `final_metrics` may include what another trajectory counts too."""
    steps = record["steps"]
    results = (r for step in steps for r in (step.get("observation") or {}).get("results", ()))
    return (
        bool(_subagents(record, asides=False))
        or any(step.get("is_copied_context") for step in steps)
        or any(result.get("subagent_trajectory_ref") for result in results)
    )


def _if_more(stated: Usage | None, counted: Usage) -> Usage | None:
    """The steps' sum, raised to a stated total that has more input or more output."""
    if not stated or (
        stated.input_tokens <= counted.input_tokens and stated.output <= counted.output
    ):
        return None
    inputs = stated if stated.input_tokens > counted.input_tokens else counted
    return inputs.model_copy(update={"output": max(stated.output, counted.output)})


def _step(step: Record, model: str | None, outside: Outside) -> list[Message]:
    text, ours = content_text(step["message"]), _ours_in(step, _OF_MESSAGE)
    if step["source"] == "agent":
        spoken = Message(
            role="assistant",
            text=text,
            tool_calls=tuple(map(_call, step.get("tool_calls") or ())),
            # A copied step was paid for in the document that it comes from.
            usage=None
            if step.get("is_copied_context")
            else _usage(_counts(step.get("metrics")), outside),
            model=step.get("model_name") or model,
            **ours,
        )
    else:
        spoken = Message(role=step["source"], text=text, **ours)
    results = [
        Message(
            role="tool",
            text=content_text(result.get("content")),
            call_id=result.get("source_call_id"),
            **_ours_in(result, _OF_MESSAGE),
        )
        for result in (step.get("observation") or {}).get("results", ())
    ]
    return [spoken, *results]


def _call(call: Record) -> ToolCall:
    """Our raw arguments are the exact text. Harbor's are the object again."""
    raw = (call.get("extra") or {}).get(_RAW)
    arguments = raw if isinstance(raw, str) else as_text(call["arguments"])
    return ToolCall(id=call["tool_call_id"], name=call["function_name"], arguments=arguments)


def _counts(metrics: Record | None) -> Record:
    """Recorders keep the rest of the provider's usage under `extra`."""
    metrics = metrics or {}
    return {**(metrics.get("extra") or {}), **_present(**metrics), "input_tokens": None}


def _usage(counts: Record, outside: Outside) -> Usage | None:
    if counts.get("prompt_tokens") is None and counts.get("completion_tokens") is None:
        return None
    return read_usage({"prompt_tokens": 0} | counts, outside)


def _metrics(usage: Usage | None) -> Record:
    if usage is None:
        return {}
    return _present(
        prompt_tokens=usage.input_tokens,
        cached_tokens=usage.cache_read,
        completion_tokens=usage.output,
        extra={_CACHE_WRITE: usage.cache_write} if usage.cache_write else None,
    )


def _written_step(number: int, message: Message) -> Record:
    step = _present(step_id=number, message=message.text, extra=_ours(message, _OF_MESSAGE))
    if message.role != "assistant":
        return step | {"source": message.role}
    return step | _present(
        source="agent",
        model_name=message.model,
        tool_calls=[_written_call(call) for call in message.tool_calls] or None,
        metrics=_metrics(message.usage) or None,
    )


def _written_call(call: ToolCall) -> Record:
    """ATIF wants an object. The exact text is kept too where the object would not give it back."""
    parsed = decoded(call.arguments)
    arguments = parsed if isinstance(parsed, dict) else {"input": parsed} if parsed else {}
    return _present(
        tool_call_id=call.id,
        function_name=call.name,
        arguments=arguments,
        extra=None if as_text(arguments) == call.arguments else {_RAW: call.arguments},
    )


def _add_result(steps: list[Record], owner: Record | None, message: Message) -> None:
    """A result may name only a call of its own step."""
    if not steps:
        steps.append({"step_id": 1, "source": "system", "message": ""})
    result = _present(
        source_call_id=message.call_id if owner else None,
        content=message.text,
        extra=_ours(message, _OF_MESSAGE),
    )
    (owner or steps[-1]).setdefault("observation", {"results": []})["results"].append(result)


def _ours(value: Trace | Message, fields: set[str], **more: Any) -> Record | None:
    kept = value.model_dump(mode="json", include=fields, exclude_defaults=True) | _present(**more)
    return {"trice": kept} if kept else None


def _ours_in(record: Record, fields: set[str]) -> Record:
    kept = (record.get("extra") or {}).get("trice", {})
    return {key: value for key, value in kept.items() if key in fields}


def _present(**fields: Any) -> Record:
    return {key: value for key, value in fields.items() if value is not None}
