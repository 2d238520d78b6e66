"""Text in a LaTeX document, where it must stay text."""

ESCAPES = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "{-}",
}


def latex(text: str) -> str:
    return "".join(ESCAPES.get(mark, mark) for mark in text)
