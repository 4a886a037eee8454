"""Sides in the names of a text's rows: `Before`, or the `torch` of `torch fwd` and `torch bwd`."""

import re
from collections import Counter
from collections.abc import Sequence

from benchloom.parse.words.names import SIDES, are_sides, names_sides

_MOST_SIDES = 8
_WORD = re.compile(r"[^\s/_-]+")

# For each name: its side, and what is left to name its case.
Split = dict[str, tuple[str, str]]


def sides_in(names: Sequence[str]) -> Split:
    """The names split into a side and a case, if their words say which sides they are."""
    split = {name: _less_side(name) for name in names}
    if _is_grid(split):
        return split
    # `fused_moe` is a kernel, so only a word that stands alone counts.
    said = sum(any(map(_is_side, name.split())) for name in names)
    is_said = are_sides(list(names)) or said * 2 >= len(names)
    return {name: (name, "") for name in names} if is_said and 1 < len(names) <= _MOST_SIDES else {}


def likely_sides(names: Sequence[str]) -> dict[str, str]:
    """Patterns that take the first or last word as the side, where each has the same cases."""
    patterns = {}
    for pattern in (
        r"(?P<variant>[^ /_]+)[ /_]+(?P<subject>.+)",
        r"(?P<subject>.+?)[ /_]+(?P<variant>[^ /_]+)",
    ):
        found = {name: re.fullmatch(pattern, name) for name in names}
        split = {name: (own["variant"], own["subject"]) for name, own in found.items() if own}
        sides = list(dict.fromkeys(side for side, _ in split.values()))
        if len(split) == len(names) and _is_grid(split) and not any(s[0].isdigit() for s in sides):
            patterns[f"to compare {', '.join(map(repr, sides))}"] = pattern
    return patterns


def _is_side(word: str) -> bool:
    word = word.strip("()[]").lower()
    return word.isalpha() and (word in SIDES or names_sides([word]))


def _less_side(name: str) -> tuple[str, str]:
    for word in (own for own in _WORD.finditer(name) if _is_side(own[0])):
        around = name[: word.start()], name[word.end() :]
        return word[0].strip("()[]"), " ".join(own.strip(" /_-") for own in around).strip()
    return "", name


def _is_grid(split: Split) -> bool:
    """Whether every name has one of a few sides, and most of several cases are under two."""
    sides = {side for side, _ in split.values()}
    cases = Counter(case for _, case in split.values())
    shared = sum(count > 1 for count in cases.values())
    return (
        all(sides) and 1 < len(sides) <= _MOST_SIDES and shared > 1 and shared * 3 >= len(cases) * 2
    )
