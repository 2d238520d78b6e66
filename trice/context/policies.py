"""The context policies by name: `none`, `full`, `pack`, or a user's `module:function`."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from trice.context.pack import full, pack
from trice.context.pack.files import rank_files
from trice.context.plugins import blamed_on, is_plugin, load_plugin
from trice.context.request import Context, PackRequest
from trice.errors import InputError
from trice.formats.context import Decision
from trice.formats.secrets import holds_secret

PackPolicy = Callable[[PackRequest], Context]

_POLICIES: dict[str, PackPolicy] = {"none": lambda _: Context(""), "full": full, "pack": pack}


def context_policy(name: str, base: Path = Path()) -> PackPolicy:
    """A user's module is looked for in `base` first."""
    if is_plugin(name):
        return _held_to_the_rules(name, load_plugin(name, base))
    if name not in _POLICIES:
        raise InputError(
            f"no context policy is called {name!r}; "
            f"choose {', '.join(_POLICIES)} or your own module:function"
        )
    return _POLICIES[name]


def build_contexts(
    names: Collection[str],
    whole: PackRequest,
    ratio: float,
    base: Path = Path(),
    brief_bytes: int | None = None,
) -> dict[str, tuple[Context, int]]:
    """Each policy's context and budget: `whole`'s for `full`, else `ratio` of what `full` took.

    `brief_bytes` is a further limit on `pack` alone.
    """
    if set(names) == {"none"}:
        return {"none": (Context(""), 0)}
    ranked = rank_files(whole)
    everything = full(whole, ranked)
    limited = replace(whole, budget_bytes=int(ratio * len(everything.text.encode())))
    built = {"full": (everything, whole.budget_bytes)}
    for name in sorted(set(names) - {"full"}):
        if name == "pack":
            budget = min(limited.budget_bytes, brief_bytes or limited.budget_bytes)
            built[name] = pack(replace(whole, budget_bytes=budget), ranked), budget
        else:
            built[name] = context_policy(name, base)(limited), limited.budget_bytes
    return built


def _held_to_the_rules(name: str, function: Callable[[PackRequest], object]) -> PackPolicy:
    def policy(request: PackRequest) -> Context:
        files = {path: text for path, text in request.files.items() if not holds_secret(text)}
        with blamed_on(name):
            result = function(replace(request, files=files))
        context = Context(result) if isinstance(result, str) else result
        if not (
            isinstance(context, Context)
            and isinstance(context.text, str)
            and all(isinstance(decision, Decision) for decision in context.decisions)
        ):
            raise InputError(
                f"the policy {name} returned {type(result).__name__}; "
                "return a str, or a Context of a str and Decisions"
            )
        text = context.text.encode(errors="replace")
        if len(text) > request.budget_bytes:
            raise InputError(
                f"the policy {name} returned {len(text):,} bytes, "
                f"and request.budget_bytes is {request.budget_bytes:,}"
            )
        return Context(text.decode(), tuple(context.decisions))

    return policy
