"""Words, for the signals that compare or judge prose. The lists are English."""

import string
from collections.abc import Sequence

_SEPARATE = bytes(
    ord(" ") if chr(byte) in string.punctuation.replace("_", "").replace("'", "") else byte
    for byte in range(256)
).lower()


def word_set(text: str) -> frozenset[str]:
    """Return the words of a list that is written with spaces between them."""
    return frozenset(text.split())


COMMON = word_set(
    """a about after again all also an and any are as at be because been before but by can could do
    does for from has have how i i'll i'm i've if in into is it it's its let let's me more
    my need no not now of on one or our should so some than that the their them then there
    these they this those thought thoughts to us use want was we were what when where which
    while will with would you your"""
)


def words_of(text: str, table: bytes = _SEPARATE) -> list[str]:
    """Split a text into words. By default, ASCII is lower-cased and punctuation separates."""
    return text.encode(errors="replace").translate(table).decode().split()


def trigrams(words: Sequence[str]) -> set[tuple[str, str, str]]:
    """Return every sequence of three words."""
    return set(zip(words, words[1:], words[2:], strict=False))
