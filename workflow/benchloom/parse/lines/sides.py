"""The sides that lines compare: within one (`2 -> 1 ms`), or by their names (`torch fwd`)."""

import re
from collections import Counter

from benchloom.parse.lines.values import COMPARING, Value
from benchloom.parse.lines.wording import names_a_metric
from benchloom.parse.words.cells import is_verdict, sides_of_arrows
from benchloom.parse.words.names import SIDES, are_sides, names_sides

# The sides of `1 ms vs 2 ms`, where nothing names them.
LEFT, RIGHT = "left", "right"
# `2 ms (CPU)`, `2 ms on main,`
_TAG = re.compile(
    r" \(([A-Za-z][\w .+=-]{0,24})\)|"
    r" (?:(?:on|for|with|in) )?((?:(?!vs\b)[A-Za-z][\w.+-]*\b ?){1,3})(?=[,;)(]|vs\b|\.?\s*$|  )"
)
_MOST_SIDES = 8
# For each name: its side, and what is left to name its case.
Split = dict[str, tuple[str, str]]


def take_tags(text: str, values: list[Value]) -> None:
    """Tell results of one unit apart by the words after them, or by `min/avg/max` before them."""
    found = [_TAG.match(text, value.figure.end) for value in values]
    tags = [(own[1] or own[2]).strip(" .") if own else "" for own in found]
    stem, _, last = values[0].label.replace(" / ", "/").rpartition(" ")
    if last.count("/") == sum(value.joint == "slash" for value in values) == len(values) - 1:
        for value, word in zip(values, last.split("/"), strict=True):
            value.label, value.is_attached = f"{stem} {word}".strip(), True
    counts = Counter(value.figure.kind for value, tag in zip(values, tags, strict=True) if tag)
    is_versus = any(value.joint == "versus" for value in values)
    for value, tag, following in zip(values, tags, [*values[1:], None], strict=True):
        if following and following.label == tag and not following.is_attached:
            following.label, value.tag = "", tag  # `2 s total   4 ns/call`
        is_telling = is_versus or (counts[value.figure.kind] > 1 and len(set(tags) - {""}) > 1)
        if is_telling and not is_verdict(tag):
            value.tag = tag


def take_sides(values: list[Value]) -> None:
    """Give a side to the compared results. The later of a pair take the first one's label."""
    if sorted(value.label.lower() for value in values) == ["after", "before"]:
        for value in values:
            value.label, value.side = "", value.label.lower()
    index = 1
    while index < len(values):
        groups = _groups(values, index)
        for side, group in zip(_names(groups), groups, strict=True) if groups[1:] else ():
            for value, first in zip(group, groups[0], strict=True):
                value.label, value.side, value.tag = first.label, side, ""
        index += max(1, sum(map(len, groups[1:])))
    # A further result of that unit is a further side: `2 -> 1 ms (cuDNN 3 ms)`.
    labels = {value.figure.kind: value.label for value in values if value.side}
    for value in (own for own in values[1:] if not own.side and own.figure.kind in labels):
        name = value.label or value.tag
        if 0 < len(name.split()) < 4 and not names_a_metric(name):
            value.label, value.side, value.tag = labels[value.figure.kind], name, ""


def _groups(values: list[Value], index: int) -> list[list[Value]]:
    """The results on each side of a joint at `index`: `2 ms (5 GB/s) -> 1 ms (10 GB/s)`."""
    kinds, joint = [value.figure.kind for value in values], values[index].joint
    if joint not in COMPARING or kinds[index] not in kinds[:index]:
        return []
    size = kinds[:index][::-1].index(kinds[index]) + 1
    groups = [values[index - size : index]]
    while (
        kinds[index : index + size] == kinds[index - size : index] and values[index].joint == joint
    ):
        groups.append(values[index : index + size])
        index += size
    return groups


def _names(groups: list[list[Value]]) -> list[str]:
    first, *others = (group[0] for group in groups)
    tags = [group[0].tag for group in groups]
    if others[0].joint == "change" and all(tags) and are_sides(tags):
        return tags  # `4 ms (main) -> 2 ms (PR)`
    if others[0].joint != "versus":
        return sides_of_arrows(len(groups))[:: -1 if others[0].joint == "back" else 1]
    names, own = [value.label or value.tag for value in others], first.tag
    if not all(names):
        return [LEFT, RIGHT, *(f"{RIGHT} {turn}" for turn in range(2, len(groups)))]
    if others[0].label and others[0].is_attached == first.is_attached:
        # In `gemm ours 1 ms vs torch 2 ms`, only the last word is the side.
        first.label, _, own = first.label.rpartition(" ")
    return [own or "this", *names]


def sides_in(names: list[str]) -> Split:
    """The names split into a side and a case, if their words say which sides they are."""
    worded = {name: re.split(r"[\s/_]+", name) for name in names}
    for place in range(-3, 3):
        split = {
            name: (own[place].strip("()[]"), " ".join(own[:place] + own[place:][1:]))
            for name, own in worded.items()
            if -len(own) <= place < len(own)
        }
        sides = {side for side, _ in split.values()}
        shared = [count > 1 for count in Counter(case for _, case in split.values()).values()]
        is_grid = len(split) == len(names) and sum(shared) >= max(2, len(shared) * 2 / 3)
        if is_grid and len(sides) <= _MOST_SIDES and sum(map(_is_side, sides)) * 2 >= len(sides):
            return split
    # `fused_moe` is a kernel, so only a word that stands alone counts, and not one that all have.
    words = [set(filter(_is_side, name.split())) for name in names]
    said = sum(bool(own - set.intersection(*words)) for own in words)
    is_said = said * 2 >= len(names) or (said and are_sides(names))
    if not (is_said and 1 < len(names) <= _MOST_SIDES):
        return {}
    # `nightly 1.12` is the side `nightly`, which another line spells without its version.
    shorter = (re.sub(r" v?\W?\d+\.\d.*", "", name) for name in names)
    return {
        name: (own if own in names else name, "") for name, own in zip(names, shorter, strict=True)
    }


def _is_side(word: str) -> bool:
    word = word.strip("()[]").lower()
    return word.isalpha() and (word in SIDES or names_sides([word]))
