"""The sides that one line sets against each other: `2 -> 1 ms`, `ours 1 ms vs torch 2 ms`."""

import re
from collections import Counter

from benchloom.parse.lines.values import COMPARING, Joint, Value
from benchloom.parse.lines.wording import names_a_metric
from benchloom.parse.words.cells import is_verdict, sides_of_arrows

# The sides of `1 ms vs 2 ms`, where nothing names them.
LEFT, RIGHT = "left", "right"
# `2 ms (CPU)`, `2 ms on main,`
_TAG = re.compile(
    r" \(([A-Za-z][\w .+-]{0,24})\)|"
    r" (?:(?:on|for|with|in) )?((?:(?!vs\b)[A-Za-z][\w.+-]*\b ?){1,3})(?=[,;)(]|vs\b|\.?\s*$)"
)


def take_tags(text: str, values: list[Value]) -> None:
    """Take the words after results as their labels, where they tell those of one unit apart."""
    found = [_TAG.match(text, value.figure.end) for value in values]
    tags = [(own[1] or own[2]).strip(" .") if own else "" for own in found]
    tags = ["" if is_verdict(tag) else tag for tag in tags]
    counts = Counter(value.figure.kind for value, tag in zip(values, tags, strict=True) if tag)
    is_versus = any(value.joint is Joint.VERSUS for value in values)
    for value, tag in zip(values, tags, strict=True):
        if is_versus or (counts[value.figure.kind] > 1 and len(set(tags) - {""}) > 1):
            value.tag = tag


def take_sides(values: list[Value]) -> None:
    """Give a side to the compared results. The later of a pair take the first one's label."""
    index = 1
    while index < len(values):
        groups = _groups(values, index)
        for side, group in zip(_names(groups), groups, strict=True) if groups else ():
            for value, first in zip(group, groups[0], strict=True):
                value.label = value.label._replace(text=first.label.text)
                value.side, value.tag = side, ""
        index += max(1, sum(map(len, groups[1:])))
    # A further result of that unit is a further side: `2 -> 1 ms (cuDNN 3 ms)`.
    compared = {value.figure.kind: value.label.text for value in values if value.side}
    for value in (own for own in values if not own.side and own.figure.kind in compared):
        name = value.label.text or value.tag
        if name and value is not values[0] and not names_a_metric(name):
            value.side, value.tag = name, ""
            value.label = value.label._replace(text=compared[value.figure.kind])


def _groups(values: list[Value], index: int) -> list[list[Value]]:
    """The results on each side of a joint at `index`: `2 ms (5 GB/s) -> 1 ms (10 GB/s)`."""
    kinds = [value.figure.kind for value in values]
    if values[index].joint not in COMPARING or kinds[index] not in kinds[:index]:
        return []
    size = kinds[:index][::-1].index(kinds[index]) + 1
    groups = [values[index - size : index]]
    while kinds[index : index + size] == kinds[index - size : index]:
        if groups[1:] and values[index].joint is not groups[1][0].joint:
            break
        groups.append(values[index : index + size])
        index += size
    return groups if groups[1:] else []


def _names(groups: list[list[Value]]) -> list[str]:
    first, *others = (group[0] for group in groups)
    if others[0].joint is not Joint.VERSUS:
        names = sides_of_arrows(len(groups))
        return names[::-1] if others[0].joint is Joint.BACK else names
    names = [value.label.text or value.tag for value in others]
    own = first.tag
    if others[0].label.text and others[0].label.is_attached == first.label.is_attached:
        # In `gemm ours 1 ms vs torch 2 ms`, only the last word is the side.
        rest, _, own = first.label.text.rpartition(" ")
        first.label = first.label._replace(text=rest)
    if not all(names):
        return [LEFT, RIGHT, *(f"{RIGHT} {turn}" for turn in range(2, len(groups)))]
    return [own or "this", *names]
