"""What lines show of each other: which label names a case, and which bare number is a result."""

import re
from collections import defaultdict
from itertools import pairwise, takewhile

from benchloom.parse.lines.parts import LineParts, line_parts
from benchloom.parse.lines.passages import Passage
from benchloom.parse.lines.wording import (
    is_failed_check,
    is_measure,
    is_statistic,
    names_a_metric,
    names_a_ratio,
)
from benchloom.parse.words.cells import is_gap
from benchloom.parse.words.figures import count_results, quantity_in, unit_stated
from benchloom.parse.words.headings import name_of_unit, needs_unit, parse_heading

_LONGEST_HEADING = 70


def explain_each_other(found: list[Passage]) -> None:
    take_under_headings(found)
    _take_beside_results(found)
    # Lines go on alike if all their results but the first have the same labels and units.
    alike = defaultdict(list)
    for parts in (passage.parts for passage in found if passage.parts.values):
        others = [own for own in parts.values[1:] if not own.side]
        alike[tuple((own.label, own.figure.kind) for own in others)].append(parts)
    for rest, lines in alike.items():
        _take_first_labels(lines, goes_on=bool(rest))
    _take_columns_above(found)
    _take_failures(found)


def _bare(passage: Passage) -> LineParts | None:
    """The parts of a line with no plain results, if it ends in bare numbers other than ratios."""
    if passage.rule or passage.parts.values or not re.search(r"\d", passage.text):
        return None
    parts = line_parts(passage.text, takes_bare=True)
    is_ratio = any(names_a_ratio(value.label) for value in parts.values)
    return parts if parts.values and len(parts.tail.split()) < 2 and not is_ratio else None


def take_under_headings(found: list[Passage]) -> None:
    """Read the bare numbers under a line such as `Bandwidth (GB/s)`."""
    heading = ""
    for passage in found:
        passage.parts = (_bare(passage) if heading else None) or passage.parts
        values = passage.parts.values
        if not values:
            heading = _as_heading(passage.text) if re.search(r"\w", passage.text) else heading
        elif not any(own.figure.unit or own.quantity or is_measure(own.label) for own in values):
            for value in values:
                value.quantity = heading


def _as_heading(text: str) -> str:
    """The line as the heading of the values below it, if it names a unit or a measure."""
    heading = text.strip(" \t#*=-:")
    is_wordy = len(heading) > _LONGEST_HEADING or heading.count(" ") > 8
    if is_wordy or re.search(r"  |,\S|\.$", heading):  # columns, or a sentence
        return ""
    if (unit := unit_stated(heading)) and not count_results(text):
        return heading if parse_heading(heading).unit else f"({unit})"
    is_unclear = heading.endswith(")") and needs_unit(parse_heading(heading))
    return heading if is_unclear and ":" not in heading else ""


def _take_beside_results(found: list[Passage]) -> None:
    """Read `score: 12.5` next to a result, though nothing says what it measures."""
    # A key that first stands above the results, as a setting would, is one throughout.
    is_result: dict[str, bool] = {}
    for index, passage in enumerate(found):
        above, below = (
            own.parts if own.parts.values and abs(own.line - passage.line) == 1 else None
            for own in (found[index - 1], found[(index + 1) % len(found)])
        )
        if not ((above or below) and (parts := _bare(passage))):
            continue
        first = parts.values[0]
        is_exact = first.figure.may_be_measured and not (below and below.names)
        is_keyed = "." in first.figure.number and first.is_attached and "=" not in first.rest
        if is_keyed and is_result.setdefault(first.label, bool(above or is_exact)):
            passage.parts, first.label, first.quantity = parts, "", first.label


def _take_first_labels(lines: list[LineParts], *, goes_on: bool) -> None:
    """Move the words of each first label that name the case. Those that all share do not."""
    backwards = zip(*(parts.values[0].label.split()[::-1] for parts in lines), strict=False)
    shared = [own[0] for own in takewhile(lambda own: len(set(own)) == 1, backwards)][::-1]
    for parts in lines:
        first, label = parts.values[0], parts.values[0].label
        is_metric = names_a_metric(label, first.figure.unit)
        kept = " ".join(shared) if goes_on and (shared or not is_metric) else label
        alike = (own.label for own in parts.values if own.figure.kind == first.figure.kind)
        rivals = [
            own
            for own in alike
            if own and own != label and not (is_statistic(own) or is_measure(own))
        ]
        if not names_a_metric(kept, first.figure.unit):
            # `gemm ours 1 ms, torch 2 ms`: the label is as long as the longest of its rivals.
            length = 0 if first.is_attached else max(map(len, map(str.split, rivals)), default=0)
            kept = " ".join((kept or label * bool(length)).split()[-length:]) if rivals else ""
        if label != kept:
            parts.take_name(label.removesuffix(kept))
            for value in (own for own in parts.values if own.label == label):
                value.label = kept or ("" if first.figure.unit else quantity_in(label))


def _take_columns_above(found: list[Passage]) -> None:
    """Name a row of nameless results by a line above that has as many words in columns."""
    columns: list[str] = []
    for passage in found:
        values = passage.parts.values
        if not values:
            cells = re.split(r" {2,}|\t| *\| *", passage.text.rpartition(": ")[2].strip(" |"))
            is_header = cells[1:] and all(re.match(r"\W?[^\W\d]", own) for own in cells)
            columns = cells if is_header else columns
        fits = values[1:] and 0 <= len(columns) - len(values) <= len(passage.parts.names) + 1
        if fits and not any(own.label or own.side or own.tag for own in values[1:]):
            for value, column in zip(values, columns[-len(values) :], strict=True):
                value.tag = column


def _take_failures(found: list[Passage]) -> None:
    """Read `scan: OOM` below `gemm: 2 ms` as a failure to give that result."""
    for above, passage in pairwise(found):
        name, _, word = passage.text.strip(" -*").rpartition(": ")
        first = above.parts.values[0] if above.parts.values and above.parts.names else None
        is_other = passage.parts.values or passage.parts.outcomes or is_failed_check(passage.text)
        if first and name and is_gap(word) and not (first.label or is_other):
            passage.parts = LineParts(outcomes={name_of_unit(first.figure.base): word})
            passage.parts.take_name(name)
