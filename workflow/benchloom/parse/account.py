"""Accounting for every number that looks like a result: read, ignored by a rule, or unread."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, cast

import numpy as np

from benchloom.model.rows import GUESS, READ_AS, Part
from benchloom.model.settings.study_yaml import ReadOptions
from benchloom.parse.documents.found import Found
from benchloom.parse.format import CATCH_ALL_ORDER, LAST_RESORT_ORDER, WRAPPER_ORDER
from benchloom.parse.pattern_making import pattern_remedy, wider_formats
from benchloom.parse.reading import UNREAD, Note, problem
from benchloom.parse.tables.finding.lines import filled_lines
from benchloom.parse.text.document import Document
from benchloom.parse.text.numbers import parse_number
from benchloom.parse.words.cells import ARROW, SUMS_UP, is_summary
from benchloom.parse.words.figures import (
    ASIDES,
    COMPARES,
    SENTENCE,
    count_in_columns,
    count_in_long_line,
    count_results,
    figures,
    runs_on,
    why_no_result,
)
from benchloom.parse.words.headings import parse_heading, snake_case, unit_in
from benchloom.parse.words.names import CHOSEN

# Lines this close to a tool's rows are the tool's own, and its reader knows what to leave.
_TOOLS_FRAME = 24
_MOST_RANGES = 4
_MOST_COMPARED, _MOST_SUBTRACTED = 10_000, 100
_BARE = "nothing says what the number measures"
_BARE_VALUE = re.compile(r"(?<!checksum:)(?:^|[\s:=])(?=[\d.]{4})\d+\.\d+\s*$")
# What a user's script may print beside a tool's output: `gemm: 12.5 ms`.
# Lines that name a time or a total mostly tell of the whole job, or of the machine.
_OWN_RESULT = re.compile(
    r"(?!.*(?i:time|duration|elapsed|total|bandwidth))"
    r"[\w./=-]+(?: [\w./=-]+){0,2}: +[\d.]+ ?(?:[nuµm]?s|\w+/s)"
)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_KEY_OF_NUMBER = re.compile(r'"([^"\n]{1,100})"\s*:\s*\[?\s*\d')


def lines_left(document: Document, found: Found) -> Iterator[Note]:
    """A note for each line with such numbers that no reader has taken or spoken of."""
    if not found.parts or any(own.order <= WRAPPER_ORDER for own in found.formats):
        return
    is_tools = any(own.order < CATCH_ALL_ORDER for own in found.formats)
    if _JSON.match(document.text):
        yield from () if is_tools else _keys_left(document, found)
        return
    rows = found.lines().tolist()
    if not rows or (is_tools and len(rows) >= len(document.lines) - 2):
        return
    known = {*rows, *(note.line for note in found.notes), *(own.line for own in found.problems)}
    # A row's quoted cell may run over several lines.
    for line, text in filled_lines(document) if '"' in document.text else ():
        if line in known:
            known.update(range(line, line + text.count("\n") + 1))
    values = {f"{value:.3g}" for part in found.parts for value in part.values[:_MOST_COMPARED]}
    is_from_lines = all(own.order >= LAST_RESORT_ORDER for own in found.formats)
    first, last = _frame(document, rows) if is_tools else (0, 0)
    for index, (line, text) in enumerate(document.numbered()):
        if line in known:
            continue
        count = count_results(text) or (0 if is_tools else count_in_columns(text))
        count = count or (count_in_long_line(text) if is_from_lines else 0)
        if found.parts[0].format == "sentences" and not count:
            # Prose gives a unit once, and then only numbers.
            count = sum(own.has_decimals(4) and not own.unit for own in figures(text))
        if not count:
            if is_from_lines and _BARE_VALUE.search(text[-40:]) and not why_no_result(text):
                yield Note(line, text, "ignored", _BARE, numbers=1)
            continue
        rule = why_no_result(text) or (SENTENCE if runs_on(document.lines, index) else "")
        rule = SENTENCE if rule in ASIDES[1:] else rule
        is_own = _OWN_RESULT.fullmatch(text) and not rows[0] <= line <= rows[-1]
        if first <= line <= last and not is_own:
            rule = f"no result of the format {found.parts[0].format}"
        elif is_summary(text.partition(":")[0].strip()):
            rule = SUMS_UP
        elif rule == COMPARES and _is_own_time(text, line, found):
            rule = ""  # `diff: 9 ms` may be the time of a program called diff
        elif rule in ("", SENTENCE) and _quotes(text, values):
            rule, count = rule or "it quotes values that were read", 0
        elif rule == SENTENCE and ARROW.search(text):
            count = max(count, 2)  # the first of `9 -> 4 ms` has no unit of its own
        yield Note(
            line,
            text,
            "ignored" if rule else UNREAD,
            rule or "no reader took the line",
            numbers=count,
        )


def _is_own_time(text: str, line: int, found: Found) -> bool:
    """Whether the line has only an unsigned time, which is no difference of two just above it."""
    own = list(figures(text))
    if len(own) != 1 or own[0].number[0] in "+-":
        return False
    unit, number = unit_in(own[0].unit), parse_number(own[0].number)
    if not (unit and number):
        return False
    values = np.concatenate(
        [part.values[np.isin(part.rows["line"], range(line - 4, line))] for part in found.parts]
    )[:_MOST_SUBTRACTED]
    return not np.isclose(values - values[:, None], number * unit.factor, 0.05, 0).any()


def _frame(document: Document, rows: list[int]) -> tuple[int, int]:
    """The first and last line of a tool's output. In Markdown it ends with its block of code."""
    fences = [line for line, text in document.numbered() if text.startswith("```")]
    first = max([rows[0] - _TOOLS_FRAME, *(line for line in fences if line < rows[0])])
    return first, min([rows[-1] + _TOOLS_FRAME, *(line for line in fences if line > rows[-1])])


def _quotes(text: str, values: set[str]) -> bool:
    """Whether the line is a remark whose times and rates are all among the `values`."""
    speeds = [(own, unit_in(own.unit)) for own in figures(text) if own.is_speed]
    quoted = [
        f"{float(own.number) * unit.factor:.3g}" in values
        for own, unit in speeds
        if unit and re.fullmatch(r"[\d.]+", own.number)
    ]
    return len(text.split()) > 3 * len(speeds) + 2 and sum(quoted) == len(speeds) > 0


def _keys_left(document: Document, found: Found) -> Iterator[Note]:
    """A note for each key of JSON that names a time or a rate, and is in no column or name."""
    headings = [note.text for note in found.notes if note.is_column]
    names = (f"{case.subject} {case.params}" for part in found.parts for case in part.cases[:1000])
    metrics = (metric.name for part in found.parts for metric in part.metrics)
    read = snake_case(" ".join([*headings, *metrics, *names]))
    for key in dict.fromkeys(_KEY_OF_NUMBER.findall(document.text)):
        heading = parse_heading(key)
        is_read = key in headings or all(word in read for word in heading.words)
        is_speed = heading.unit and heading.unit.base.endswith("s")
        if is_speed and not (is_read or set(snake_case(key).split("_")) & CHOSEN):
            start = document.text.index(f'"{key}"')
            line = document.first_line + document.text.count("\n", 0, start)
            yield Note(line, key, UNREAD, "it stands outside the objects of results", numbers=1)


def read_as(part: Part) -> dict[str, Any]:
    """The part's record of how it was read."""
    return cast(dict[str, Any], part.facts.details.setdefault(READ_AS, {}))


def record_account(found: Found) -> None:
    """Record which lines were read, and how many numbers were left and where."""
    unread = [note for note in found.notes if note.role == UNREAD]
    count = sum(note.numbers for note in unread)
    lines = line_ranges(note.line for note in unread if not note.is_column)
    columns = dict.fromkeys(repr(note.text) for note in unread if note.is_column)
    for part in (part for part in found.parts if count or READ_AS in part.facts.details):
        rows = found.lines().tolist()
        used = [*rows[:1], *rows[-1:], *(n.line for n in found.notes if n.role == "result")]
        read_as(part)["lines"] = [min(used, default=0), max(used, default=0)]
        if count:
            read_as(part).update(unread=count, where=", ".join(filter(None, [lines, *columns])))


def doubt_unread_lines(found: Found, options: ReadOptions) -> Found:
    """Doubt unread results, which may hide a regression. If most are, refuse the text."""
    lines = [note for note in found.notes if note.role == UNREAD and not note.is_column]
    read = sum(len(part.rows) for part in found.parts)
    is_from_lines = all(own.order >= LAST_RESORT_ORDER for own in found.formats)
    told, bare = ([own for own in found.notes if own.rule == rule] for rule in (SENTENCE, _BARE))
    # Beside so few results, or with two figures, a sentence may well hold more of them.
    counts, surely_left = [note.numbers for note in told], sum(note.numbers for note in lines)
    if is_from_lines and (sum(counts) * 4 >= read or max(counts, default=0) > 1):
        lines += [note for note in told if note.numbers]
    # Where the results have no units either, a bare number is as likely to be one.
    has_units = any(metric.unit for part in found.parts for metric in part.metrics)
    lines = sorted(lines + (bare if len(bare) > read or not has_units else []))
    # A tool's log has many other times, but what a person pasted beside its output is meant.
    if all(own.order < CATCH_ALL_ORDER for own in found.formats) and "```" not in found.text:
        lines = [note for note in lines if _OWN_RESULT.fullmatch(note.text)]
    left = sum(note.numbers for note in lines)
    if not (left and found.parts) or options.format:
        return found
    where = line_ranges(note.line for note in lines)
    numbers = (
        "1 number that looks like a result was"
        if left == 1
        else f"{left:,} numbers that look like results were"
    )
    message = f"{numbers} not read ({where})"
    formats = "+".join(dict.fromkeys(part.format for part in found.parts))
    too = (
        wider_formats([note.text for note in lines])
        if is_from_lines
        else {"to read them too": {"format": f"{formats}+named-values"}}
    )
    remedies = {**too, **pattern_remedy([note.text for note in lines])}
    remedies["if they are no results"] = {"format": formats}
    if is_from_lines and surely_left > read:
        refusal = problem(
            lines[0].line, "error", f"{message}, and only {read:,} were", remedies=remedies
        )
        return Found(problems=[refusal], notes=found.notes, digest=found.digest, text=found.text)
    found.problems.append(problem(lines[0].line, "warning", message, GUESS, remedies))
    return found


def line_ranges(lines: Iterable[int]) -> str:
    """`lines 4–6, 9`."""
    distinct, ranges = sorted(set(lines)), []
    for _, pairs in groupby(enumerate(distinct), lambda pair: pair[1] - pair[0]):
        first, *rest = (line for _, line in pairs)
        ranges.append(f"{first}–{rest[-1]}" if rest else str(first))
    if len(ranges) > _MOST_RANGES:
        ranges[_MOST_RANGES - 1 : -1] = ["…"]
    word = "lines" if len(distinct) > 1 else "line"
    return f"{word} {', '.join(ranges)}" if ranges else ""
