"""Cut a file into segments: at definitions with tree-sitter, and by lines where it has no grammar.

Every line lies in exactly one segment. A long definition is cut again between its statements.
"""

import importlib
import re
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Kind = Literal["code", "signature", "comment", "imports"]

LONG_LINES = 24
PIECE_LINES = 12
_MAX_DEPTH = 40
_GRAMMARS = {
    ("python", "language"): "py pyi pyx",
    ("javascript", "language"): "js jsx mjs cjs",
    ("typescript", "language_typescript"): "ts mts cts",
    ("typescript", "language_tsx"): "tsx",
    ("go", "language"): "go",
    ("rust", "language"): "rs",
    ("java", "language"): "java",
    ("c", "language"): "c",
    ("cpp", "language"): "h cc cpp cxx hh hpp hxx",
}
_GRAMMAR_OF = {end: grammar for grammar, ends in _GRAMMARS.items() for end in ends.split()}
_FUNCTION = re.compile(
    r"(generator_)?(function|method|constructor)_(definition|declaration|item|expression)"
    r"|arrow_function|macro_definition"
)
_CONTAINER = re.compile(
    r"(abstract_)?(class|interface|enum|struct|union|record|impl|trait|mod|namespace)"
    r"_(definition|declaration|item|specifier)|type_spec|internal_module"
)
_WRAPPER = re.compile(
    r"decorated_definition|export_statement|expression_statement|assignment_expression|pair"
    r"|(template|lexical|variable|type)_declaration|variable_declarator|(public_)?field_definition"
)
_IMPORT = re.compile(r"(future_)?import_\w+|use_declaration|preproc_include|package_\w+")
_PREAMBLE = re.compile(r"\w*comment|attribute_item|decorator")


class Segment(NamedTuple):
    first: int
    last: int
    kind: Kind = "code"
    owner: str = ""
    """The class or other container that it is part of."""
    function: str = ""
    start: int = 0
    """The first line of its definition, which all of that definition's segments share."""

    @property
    def title(self) -> str:
        return ".".join(filter(None, (self.owner, self.function)))


def grammar_of(path: str) -> tuple[str, str] | None:
    return _GRAMMAR_OF.get(path.rpartition(".")[2].lower())


def lines_of(content: bytes) -> list[bytes]:
    """As git and sed count them, in valid UTF-8, without their newlines."""
    return content.decode(errors="replace").encode().removesuffix(b"\n").split(b"\n")


def parse(path: str, content: bytes) -> Node | None:
    """The root of the file's syntax tree, or None if there is no grammar for its name."""
    if not (grammar := grammar_of(path)):
        return None
    from tree_sitter import Parser

    return Parser(_language(*grammar)).parse(content).root_node


def split(path: str, content: bytes) -> list[Segment]:
    lines, cutter = lines_of(content), _Cutter()
    if root := parse(path, content):
        cutter.walk(root, Segment(1, 0), 0)
    cuts = [cut for cut in cutter.cuts if cut.first <= len(lines)]
    segments: list[Segment] = []
    for cut, end in zip(cuts, [*(cut.first for cut in cuts[1:]), len(lines) + 1], strict=True):
        first = cut.first
        # Blank lines stay with what they follow.
        while segments and first < end and not lines[first - 1].strip():
            segments[-1] = segments[-1]._replace(last=first)
            first += 1
        while first < end:
            last = end - 1 if end - first <= 2 * LONG_LINES else _paragraph_end(lines, first)
            start = cut.start if cut.function else first
            segments.append(cut._replace(first=first, last=last, start=start))
            first = last + 1
    return segments


def _paragraph_end(lines: list[bytes], first: int) -> int:
    """A blank line before the least indented of the lines that could start the next segment."""

    def badness(last: int) -> tuple[bool, int]:
        return bool(lines[last - 1].strip()), len(lines[last]) - len(lines[last].lstrip())

    return min(range(first + PIECE_LINES, first + LONG_LINES + PIECE_LINES), key=badness)


@cache
def _language(package: str, function: str) -> Language:
    from tree_sitter import Language

    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())


class _Cutter:
    def __init__(self) -> None:
        self.cuts = [Segment(1, 0)]

    def cut(self, line: int, scope: Segment, kind: Kind = "code") -> None:
        if line == self.cuts[-1].first:
            self.cuts.pop()
        if not self.cuts or line > self.cuts[-1].first:
            self.cuts.append(scope._replace(first=line, kind=kind))

    def walk(self, parent: Node, scope: Segment, depth: int) -> None:
        preamble, previous_end = 0, 0
        for node in parent.named_children if depth < _MAX_DEPTH else ():
            first, last = _span(node)
            role = _role(node.type)
            start = preamble if preamble and first <= previous_end + 1 else first
            preamble = start if role == "preamble" and first > previous_end else 0
            previous_end = last
            if role == "preamble":
                continue
            definition = None if scope.function else _definition(node)
            if definition:
                self.define(node, definition, start, scope, depth)
            elif last - first >= 4 and _is_docstring(node):
                self.cut(first, scope, "comment")
                self.cut(last + 1, scope)
            elif last - first >= LONG_LINES:
                if start - self.cuts[-1].first >= PIECE_LINES // 2:
                    self.cut(start, scope)
                self.walk(node, scope, depth + 1)
            else:
                kind: Kind = "imports" if role == "import" and not scope.function else "code"
                current = self.cuts[-1]
                if start - current.first >= PIECE_LINES or current.kind not in (kind, "signature"):
                    self.cut(start, scope, kind)

    def define(self, node: Node, inner: Node, start: int, scope: Segment, depth: int) -> None:
        (first, last), body = _span(node), inner.child_by_field_name("body")
        is_function, name = _role(inner.type) == "function", _name(inner)
        own = Segment(0, 0, owner=name, start=start)
        if is_function:
            own = own._replace(owner=scope.owner or _receiver(inner), function=name)
        if first - start >= 5:
            self.cut(start, own, "comment")
            start = first
        statements = body.named_children if body else []
        is_long = last - first >= LONG_LINES
        if body and statements and (is_long or not is_function):
            self.cut(start, own, "signature" if is_function else "code")
            if is_function and _span(statements[0])[0] > start:
                self.cut(_span(statements[0])[0], own)
            self.walk(body, own, depth + 1)
        else:
            self.cut(start, own)
        self.cut(last + 1, scope)


@cache
def _role(node_type: str) -> str:
    roles = {
        "function": _FUNCTION,
        "container": _CONTAINER,
        "wrapper": _WRAPPER,
        "import": _IMPORT,
        "preamble": _PREAMBLE,
    }
    return next((role for role, types in roles.items() if types.fullmatch(node_type)), "")


def _span(node: Node) -> tuple[int, int]:
    row, column = node.end_point
    return node.start_point[0] + 1, row + (column > 0)


def _definition(node: Node) -> Node | None:
    while _role(node.type) == "wrapper" and node.named_child_count:
        node = node.named_children[-1]
    return node if _role(node.type) in ("function", "container") else None


def _is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and node.children[0].type == "string"


def _name(node: Node) -> str:
    """C nests a name in declarators, and JavaScript names a function where it is assigned."""
    places = [(node, "name"), (node, "declarator"), (node, "type")]
    places += [(node.parent or node, field) for field in ("name", "left", "key", "property")]
    found = next(filter(None, (at.child_by_field_name(field) for at, field in places)), None)
    words = re.findall(r"\w+", re.split(r"[(<]", _text(found))[0])
    return words[-1] if words else "anonymous"


def _receiver(node: Node) -> str:
    words = re.findall(r"\w+", _text(node.child_by_field_name("receiver")).partition("[")[0])
    return words[-1] if words else ""


def _text(node: Node | None) -> str:
    return ((node and node.text) or b"")[:200].decode(errors="replace")
