"""The text that a user's patterns leave out, which may show that their matches are other work."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from benchloom.model.settings.study_yaml import Pattern
from benchloom.parse.lines.parts import COUNTER
from benchloom.parse.logs.cleaning import less_colours

# What changes between samples of one case: decimals, dates, times of day and addresses.
_INCIDENTAL = re.compile(r"\d+(?:[.:/-]\d+)+\w*|0x\w+")
_WORD = re.compile(r"\b[^\W\d]\w{2,}(?:=\d+)?|\b[^\W\d]\w?=\d+")


class Surrounding(NamedTuple):
    # The last line above that no pattern matches, and the words of its own line outside the match.
    above: str
    beside: str
    # The numbers of its step, epoch or trial.
    counters: tuple[str, ...]


def surroundings(text: str, patterns: Sequence[Pattern]) -> dict[int, Surrounding]:
    """What surrounds each line that a pattern matches, by the line's number."""
    any_of = [re.compile(pattern.regex) for pattern in patterns]
    found, above = {}, ""
    for number, line in enumerate(less_colours(text).split("\n"), 1):
        rest = line
        for regex in any_of:
            rest = regex.sub(" ", rest)
        if rest != line:
            beside = " ".join(_WORD.findall(_INCIDENTAL.sub("", rest)))
            counters = tuple(COUNTER.findall(f"{above} {line}"))
            found[number] = Surrounding(above, beside, counters)
        elif _WORD.search(line):
            above = " ".join(_INCIDENTAL.sub("", line).split())
    return found


def are_told_apart(samples: dict[int, float], around: dict[int, Surrounding], apart: float) -> bool:
    """Whether the values, by their lines, have surroundings that seem to name different cases.

    A log's chatter differs too, so the lines above count only if they are worded as a series,
    or if the values below them are a factor of `apart` from each other.
    """
    own = {line: around[line] for line in samples if line in around}
    if len({place.counters for place in own.values()}) == len(own):
        return False  # a counter says that they are samples
    groups = defaultdict(list)
    for line, place in own.items():
        groups[place.above, place.beside].append(samples[line])
    levels = list(map(median, groups.values()))
    wordings = {tuple(re.findall(r"[^\W\d]+", above)) for above, _ in groups}
    is_series = len(wordings) > 1 and len({words[:2] for words in wordings}) == 1
    is_named = len({beside for _, beside in groups}) > 1
    return is_series or is_named or max(levels) >= min(levels) * apart
