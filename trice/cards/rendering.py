"""Any card as Markdown, SVG or LaTeX. Every value is escaped, so text from outside stays text."""

import html
import textwrap
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from trice.cards.kinds import FORMATS
from trice.claims.wording import markdown_text
from trice.formats.card import Card
from trice.formats.latex import latex

if TYPE_CHECKING:
    from jinja2 import Template

_ESCAPES: dict[str, Callable[[str], str]] = {
    "markdown": markdown_text,
    "svg": html.escape,
    "tex": latex,
}


class _Literal(str):
    """For a Markdown code block, where nothing has a meaning and an escape would show."""


def render(card: Card, name: str) -> str:
    return _template(name).render(card=card)


@cache
def _template(name: str) -> Template:
    import jinja2

    def escaped(value: object) -> str:
        text = "".join(mark if mark.isprintable() else " " for mark in str(value))
        return text if isinstance(value, _Literal) else _ESCAPES[name](text)

    # LaTeX is full of braces, so all three templates use other marks.
    environment = jinja2.Environment(
        "((*", "*))", "(((", ")))", "((=", "=))",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
        finalize=escaped,
    )  # fmt: skip
    environment.filters |= {"literal": _Literal, "lines": textwrap.wrap}
    source = Path(__file__).with_name("templates") / f"card{FORMATS[name]}.j2"
    return environment.from_string(source.read_text(encoding="utf-8"))
