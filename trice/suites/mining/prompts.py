"""A commit's message or an issue as a task's prompt, with nothing in it that leads to the fix."""

import re

_TRAILER = re.compile(
    r"^\W*([\w-]+-(by|on|to|id)|cc|pull-request|pr-url|(claude-)?session):.*$"
    r"|^\W*(cherry.picked from|this reverts) commit.*$|^\W*generated with .*$|^-{3,}$",
    re.IGNORECASE | re.MULTILINE,
)
_LINK = r"<?https?://\S*/(commits?|pulls?|pull-requests|merge_requests|compare|issues|ticket|\+)/[^\s)]+"
_NUMBER = r"(?<![\w&'\"`])([\w.-]+/[\w.-]+)?(#|gh-|!(?=\d\d))\d+\b|\b(issue|pr) ?#?\d+\b"
_HASH = r"(?<![\w'\"`-])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{7,40}(?![\w-])"
_POINTER = rf"(?:{_LINK}|{_NUMBER}|{_HASH})"
_VERB = r"(?:(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see|related to):? *)"
_POINTERS = rf"{_POINTER}(?:(?:,| and|, and)? {_VERB}?{_POINTER})*"
_REMOVED = re.compile(
    rf" ?[(\[]{_VERB}?{_POINTERS}[)\]]|(?:^|(?<=[.,;]) ){_VERB}{_POINTERS}\.?$"
    rf"| (?:fixes|closes|resolves):? {_POINTERS}(?=(?: \({_POINTER}\))?$)| ?{_POINTERS}",
    re.IGNORECASE | re.MULTILINE,
)
# A message that is made of these alone does not say what the code should do.
_IDLE_WORDS = re.compile(
    r"(add|fix|updat|improv|address|appl|clean|tid|tweak|chang|bump|refactor)(e|y|e?s|ed|ing|up)?"
    r"|readme|md|rst|doc(s|umentation)?|changelog|(unit)?test(s|ing)?|typos?|lint(ing)?|ci|wip|chore"
    r"|bug(s|fix)?|issues?|code|review|comments?|feedback|suggestions?|version|minor|small|more|some"
    r"|an?|the|and|for|from|to|in|of|up"
)


def prompt_from(message: str) -> str:
    text = _TRAILER.sub("", message.replace("\r\n", "\n"))
    text = re.sub(rf"\[([^]\n]*)\]\({_LINK}\)", r"\1", text)
    lines = [line.rstrip() for line in _REMOVED.sub("", text).splitlines()]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip(" \n:,-")


def prompt_from_markdown(text: str) -> str:
    """Code is kept as it is. A template's comments and check lists go."""
    text = re.sub(r"(?s)<!--.*?(-->|$)", "", text.replace("\r\n", "\n").replace("\0", ""))
    parts = re.split(r"(?ms)^( *```.*?^ *```+)", text)
    parts[::2] = [prompt_from(re.sub(r"(?m)^ *[-*] \[[ xX]\].*", "", part)) for part in parts[::2]]
    return "\n\n".join(filter(None, parts))


def states_a_task(prompt: str) -> bool:
    words = re.findall(r"[^\W\d]\w*", prompt.lower())
    if len(prompt.split()) < 2 or prompt.startswith(("Revert ", "Merge ", "fixup!")):
        return False
    return not all(map(_IDLE_WORDS.fullmatch, words))
