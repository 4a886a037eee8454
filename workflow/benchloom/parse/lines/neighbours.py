"""What lines show of each other: which label names a case, and which bare number is a result."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise, takewhile

from benchloom.parse.lines.parts import LineParts, headings_of, line_parts
from benchloom.parse.lines.passages import Passage, passages
from benchloom.parse.lines.values import Value
from benchloom.parse.lines.wording import (
    is_known_key,
    is_measure,
    is_statistic,
    names_a_metric,
    tidied,
    wording,
)
from benchloom.parse.text.document import Document
from benchloom.parse.words import cells
from benchloom.parse.words.figures import count_results, figures, quantity_in, unit_stated
from benchloom.parse.words.headings import SIZE_WORDS, needs_unit, parse_heading
from benchloom.parse.words.names import RATIOS

_LONGEST_HEADING = 70


def has_results(document: Document) -> bool:
    """Whether a line has a time or a rate, or a number that its label or an arrow marks as one."""
    found = []
    for passage in passages(document, takes_bare=False):
        if any(map(_is_plainly_result, passage.parts.values)):
            return True
        found.append(passage)
    _take_under_headings(found)
    return any(value.heading for passage in found for value in passage.parts.values)


def _is_plainly_result(value: Value) -> bool:
    heading = parse_heading(value.label.text)
    is_timed = needs_unit(heading) and not heading.words & SIZE_WORDS and value.label.is_attached
    is_named = is_timed or (heading.unit and heading.unit.base.endswith("s"))
    return bool(
        value.figure.is_speed
        or value.side
        or value.other_unit
        or is_named
        or heading.name in ("before", "after")
    )


def explain_each_other(found: list[Passage]) -> None:
    _take_under_headings(found)
    _take_beside_results(found)
    lines = [passage.parts for passage in found if passage.parts.values]
    _take_first_keys(lines)
    _take_first_labels(lines)
    _take_headings_above(found)
    _take_failures(found)


def _bare(passage: Passage) -> LineParts | None:
    """The line's parts if every number may be a result, and they end it and are no ratios."""
    if passage.rule or passage.parts.values or not re.search(r"\d", passage.text):
        return None
    parts = line_parts(passage.text, takes_bare=True)
    is_ratio = any(parse_heading(value.label.text).words & RATIOS for value in parts.values)
    is_plain = len(parts.tail.split()) < 2 and not passage.text.lstrip().startswith("(")
    return parts if parts.values and is_plain and not is_ratio else None


def _take_under_headings(found: list[Passage]) -> None:
    """Read the bare numbers under a line such as `Bandwidth (GB/s)`."""
    heading = ""
    for passage in found:
        if heading and (parts := _bare(passage)):
            passage.parts = parts
        values = passage.parts.values
        if not values:
            heading = _as_heading(passage.text) if re.search(r"\w", passage.text) else heading
        elif heading and not any(own.figure.unit or is_measure(own.label.text) for own in values):
            for value in values:
                value.heading = heading


def _as_heading(text: str) -> str:
    """The line as the heading of the values below it, if it names a unit or a measure."""
    heading = text.strip(" \t#*=-:")
    if len(heading) > _LONGEST_HEADING or "  " in heading or heading.endswith("."):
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
        has_decimals = all("." in value.figure.number for value in parts.values)
        if not (has_decimals and first.label.is_attached) or "=" in first.label.rest:
            continue
        is_exact = first.figure.may_be_measured and not (below and below.names)
        if is_result.setdefault(first.label.text, bool(above or is_exact)):
            passage.parts = parts
            for value in parts.values:
                value.is_beside = True


def _alike(lines: Iterable[LineParts], start: int) -> list[list[LineParts]]:
    """The lines, grouped by the labels and units of their results from the `start`th on."""
    groups = defaultdict(list)
    for parts in lines:
        rest = [own for own in parts.values[start:] if not own.side]
        groups[tuple((own.label.text, own.figure.base) for own in rest)].append(parts)
    return list(groups.values())


def _take_first_keys(lines: list[LineParts]) -> None:
    """In `cpu: 1.2345, time: 9 ms` above `gpu: 1.2345, time: 2 ms`, the keys name the cases."""
    keyed = (parts for parts in lines if len(parts.settings) == 1 and not parts.names)
    for group in _alike(keyed, 0):
        pairs = [next(iter(parts.settings.items())) for parts in group]
        are_outputs = all(
            not is_known_key(key) and any(own.may_be_measured for own in figures(cell))
            for key, cell in pairs
        )
        if are_outputs and len(dict(pairs)) > 1:
            for parts, (key, cell) in zip(group, pairs, strict=True):
                parts.names, parts.settings, parts.outcomes["output"] = [key], {}, cell


def _take_first_labels(lines: list[LineParts]) -> None:
    """Move the words of each line's first label that name its case to its name."""
    for group in _alike(lines, 1):
        labels = {parts.values[0].label.text for parts in group}
        has_others = any(not value.side for value in group[0].values[1:])
        # Where lines go on alike, what their first labels share is the heading.
        backwards = zip(*(label.split()[::-1] for label in labels), strict=False)
        ending = [own[0] for own in takewhile(lambda own: len(set(own)) == 1, backwards)][::-1]
        for parts in group:
            first, label = parts.values[0], parts.values[0].label.text
            is_own = first.is_beside or (not ending and names_a_metric(label, first.figure.unit))
            kept = " ".join(ending) if has_others and not is_own else label
            if not (first.is_beside or _is_heading(kept, parts.values)):
                kept = ""
            elif not (first.label.is_attached or names_a_metric(kept, first.figure.unit)):
                kept = kept.rpartition(" ")[2]  # `gemm ours 1 ms, torch 2 ms`
            if name := tidied(label.removesuffix(kept)):
                parts.names = _with_name(parts, name)
                if not (kept or first.figure.unit):
                    kept = quantity_in(label)
                for value in (own for own in parts.values if own.label.text == label):
                    value.label = value.label._replace(text=kept)


def _with_name(parts: LineParts, name: str) -> list[str]:
    found = wording(name)
    parts.settings |= dict(found.settings)
    parts.remarks += found.numbers
    parts.left += sum("." in own and own[-1].isdigit() for own in found.numbers)
    return [*parts.names, *found.names]


def _is_heading(label: str, values: list[Value]) -> bool:
    """Whether a first label names its metric, or one of several things that the line times."""
    first = values[0]
    rivals = (own.label.text for own in values[1:] if own.figure.base == first.figure.base)
    has_rival = any(
        own and own != first.label.text and not (is_statistic(own) or is_measure(own))
        for own in rivals
    )
    return names_a_metric(label, first.figure.unit) or has_rival


def _take_headings_above(found: list[Passage]) -> None:
    """Name a row of nameless results by a line above that has as many words in columns."""
    columns: list[str] = []
    for passage in found:
        values = passage.parts.values
        if not values:
            cells_above = re.split(r" {2,}|\t| *\| *", passage.text.rpartition(": ")[2].strip(" |"))
            is_header = cells_above[1:] and all(re.match(r"\W?[^\W\d]", own) for own in cells_above)
            columns = cells_above if is_header else columns
        fits = values[1:] and 0 <= len(columns) - len(values) <= len(passage.parts.names)
        if fits and not any(own.label.text or own.side or own.tag for own in values[1:]):
            for value, column in zip(values, columns[-len(values) :], strict=True):
                value.tag = column


def _take_failures(found: list[Passage]) -> None:
    """Read `scan: OOM` below `gemm: 2 ms` as a failure to give that result."""
    for above, passage in pairwise(found):
        name, _, word = passage.text.strip(" -*").rpartition(": ")
        values, is_next = above.parts.values, passage.line == above.last + 1
        is_like = is_next and len(values) == 1 and above.parts.names and not values[0].label.text
        if is_like and name and not passage.parts.values and word.isalpha() and cells.is_gap(word):
            passage.parts = LineParts(names=[name], outcomes={headings_of(values)[0]: word})
