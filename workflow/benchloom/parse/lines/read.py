"""The lines of a text to a table, which is then read as any other, with doubts about its shape."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from benchloom.model.errors import BenchloomError
from benchloom.model.rows import OF_SIDES, READ_AS
from benchloom.model.settings.baseline import LISTED_FIRST
from benchloom.model.settings.study_yaml import Column
from benchloom.parse.lines.neighbours import explain_each_other
from benchloom.parse.lines.passages import Passage, clauses, passages
from benchloom.parse.lines.rows import LineRow, line_rows
from benchloom.parse.lines.sections import name_sections
from benchloom.parse.lines.sides import LEFT, RIGHT, sides_in
from benchloom.parse.lines.wording import is_failed_check, is_statistic
from benchloom.parse.logs.patterns import Fields, as_grid
from benchloom.parse.reading import UNREAD, Note, Reading
from benchloom.parse.tables.read import read_grids
from benchloom.parse.text.document import Document
from benchloom.parse.words.cells import ARROW, is_gap, sides_of_arrows, unit_of, went_wrong
from benchloom.parse.words.figures import SENTENCE, count_speeds
from benchloom.parse.words.headings import is_measured, name_of_unit, needs_unit, parse_heading
from benchloom.parse.words.names import is_baseline, is_reference

_MOST_NAMES = 500
_KINDS = {"FLOP/s": "compute", "1/s": "rate"}
# `0 failed`, `failed: 0`, `timeout=30` and `failed to load` tell of no result's failure.
_FAILURE = re.compile(
    r"(?<!\b0 )(?<!\bno )\b(?:OOM|FAIL|(?i:failed|crashed|nan|incorrect|wrong|timed out"
    r"|out of memory|(?:error|timeout|mismatch)(?![\w ]*\W*\d)))\b"
    r"(?! to | check|[a-z ]*[:=] *0(?![\d.]))|[✗✘❌]"
)


def read_lines(
    document: Document, reading: Reading, *, takes_sentences: bool = False, takes_bare: bool = False
) -> None:
    reading.facts.typed = True
    reading.facts.details[READ_AS] = {}
    found, options = list(passages(document, takes_bare=takes_bare)), document.options
    explain_each_other(found)
    found = [own for whole in found for own in clauses(whole)] if takes_sentences else found
    rows = line_rows(found, reading)
    if not any(passage.parts.values for passage in found):
        raise BenchloomError("no line such as `latency: 12.5 ms` was found")
    if len({heading for row in rows for _, heading in row.cells}) > _MOST_NAMES:
        raise BenchloomError(f"the lines have over {_MOST_NAMES} names: give `patterns:` for them")
    _account_for(found, document, reading)
    if not options.format:
        _doubt_failures(found, reading, "sentences" if takes_sentences else "named-values")
    _part_units(rows)
    name_sections(rows)
    if not any(entry.name == "subject" for entry in options.columns):
        _take_named_sides(rows)
    if sides := list(dict.fromkeys(side for row in rows for side, _ in row.cells if side)):
        _settle_sides(rows, sides, reading)
        options = replace(options, columns=(*options.columns, Column("variant", role="variant")))
    if not document.options.columns:
        _doubt_numbered(rows, reading)
    options = replace(options, columns=(*options.columns, *_settings_named_as_measures(rows)))
    grid = replace(as_grid(list(_fields(rows))), caption=document.caption)
    read_grids([grid], options, reading)


def _account_for(found: list[Passage], document: Document, reading: Reading) -> None:
    """Note each line with results and what else it has, and doubt those that may be none."""
    read = {own.line: own.last for own in found if own.parts.values}
    for line in (line for first, last in read.items() for line in range(first, last + 1)):
        text = document.lines[line - document.first_line]
        reading.notes.append(Note(line, text, "result", "a number with a unit or a measure"))
    for own in (own for own in found if own.line in read):
        values = own.parts.values
        if left := own.parts.left if values else count_speeds(own.text):
            reading.notes.append(Note(own.line, own.text, UNREAD, "it has no label", numbers=left))
        # Only an arrow or `vs` shows that a sentence's figure is a result.
        is_pair = all(value.side and not value.side[-1].isdigit() for value in values)
        if own.rule == SENTENCE and not (is_pair or document.options.format):
            message = "figures are taken from sentences, with the words around them as names"
            reading.guess(own.line, message, {"if they are the results": {"format": "sentences"}})
        if values and own is found[-1] and document.is_unended(own.last):
            heading = parse_heading(values[-1].label)
            lacks_unit = needs_unit(heading) and not (heading.unit or values[-1].figure.unit)
            # The last of `9 ms -> 4` has only borrowed its unit.
            figure = values[-1].figure
            is_short = figure.unit and own.text.rstrip(" .").endswith(figure.number)
            if lacks_unit or is_short or own.text[0].isdigit():
                message = "the last value has no name or no unit (is the file cut off?)"
                reading.warn(own.last, message)


def _doubt_failures(found: list[Passage], reading: Reading, format_name: str) -> None:
    """Doubt a word of failure beside a result, or under it, unless it has become a failed row."""
    for above, own in zip([None, *found], found, strict=False):
        said = [*own.parts.outcomes.values(), *(value.figure.number for value in own.parts.values)]
        is_recorded = any(map(is_gap, said))
        is_beside = bool(own.parts.values and not is_recorded and _FAILURE.search(own.text))
        if told := re.fullmatch(rf"{ARROW.pattern}([\w ]+)", own.parts.tail):  # `-> segfault`
            is_beside = is_beside or went_wrong(told[1])
        is_under = above and above.parts.values and not (own.parts.values or own.parts.outcomes)
        if is_beside or (is_under and is_failed_check(own.text)):
            message = "a line tells of a failure, which is not counted against any result"
            reading.guess(own.line, message, {"if it is none": {"format": format_name}})


def _part_units(rows: list[LineRow]) -> None:
    """Give a heading one kind of unit, the first: `throughput` may be in FLOP/s or in ops/s."""
    first: dict[str, str] = {}
    for row in rows:
        for (side, heading), cell in list(row.cells.items()):
            # The text above a statistic says what it is of.
            base = "" if is_statistic(heading) else unit_of(cell)
            if base and first.setdefault(heading, base) != base:
                row.cells[side, f"{heading} {_KINDS.get(base, name_of_unit(base))}"] = (
                    row.cells.pop((side, heading))
                )


def _take_named_sides(rows: list[LineRow]) -> None:
    """Take the sides from the rows' names. If lines have sides of their own, only those count."""
    own_sides = {side: (side, "") for row in rows for side, _ in row.cells if side}
    split = own_sides or sides_in(list(dict.fromkeys(row.name for row in rows if row.name)))
    named, users = [row for row in rows if row.name in split], defaultdict(set)
    for key, name in ((key, row.name) for row in named for key in row.parts.settings):
        users[key].add(split[name][0])
    for row in named:
        name, row.name = split[row.name]
        # A setting that only one side has is part of that side's name.
        for key in (key for key in row.parts.settings if len(users[key]) == 1 and not own_sides):
            name += f" {key}={row.settings.pop(key)}"
        row.cells = {(side or name, heading): cell for (side, heading), cell in row.cells.items()}


def _settle_sides(rows: list[LineRow], sides: list[str], reading: Reading) -> None:
    """Choose the baseline, and give the results that have no side to the candidate."""
    # People write `ours vs theirs`.
    first = min(sides, key=lambda side: (not (is_reference(side) or side == RIGHT), side == "this"))
    reading.facts.details[LISTED_FIRST] = first
    if LEFT in sides:
        message = f"the {RIGHT} side of each `vs` is taken as the baseline"
        reading.guess(rows[0].line, message, {f"if the {LEFT} is": {"baseline": LEFT}}, OF_SIDES)
    last = max(sides, key=lambda side: (side != first and not is_baseline(side), side == "after"))
    taken = {(row.case, row.section, *key) for row in rows for key in row.cells}
    for row in rows:
        for _, heading in [key for key in row.cells if not key[0]]:
            cell = row.cells.pop(("", heading))
            if heading in sides:
                row.cells[heading, name_of_unit(unit_of(cell))] = cell
                continue
            is_taken = (row.case, row.section, last, heading) in taken
            row.cells[last, f"other {heading}" if is_taken else heading] = cell
            if row.name and unit_of(cell).endswith("s"):
                reading.warn_once(row.line, f"results that name no side count for {last!r}")


def _doubt_numbered(rows: list[LineRow], reading: Reading) -> None:
    for row, side, first in ((own, *key) for own in rows for key in own.cells):
        if (side, f"{first} 2") not in row.cells:
            continue
        alike = [own for _, own in row.cells if first in (own, own.rpartition(" ")[0])]
        pairs = zip(sides_of_arrows(len(alike)), alike, strict=True)
        entries = [{"name": name, "header": own, "role": "variant"} for name, own in pairs]
        remedies = {
            f"if they are sides, and {way} is better": {
                "columns": [own | {"better": way} for own in entries]
            }
            for way in (() if unit_of(row.cells[side, first]) else ("lower", "higher"))
        } or {"if they are sides": {"columns": entries}}
        message = "a line has several values with no names, so they are numbered in order"
        reading.guess(row.line, message, {} if side else remedies, kind="")
        return


def _settings_named_as_measures(rows: list[LineRow]) -> Iterator[Column]:
    """Entries for settings that a table would take for metrics: `bandwidth=10 repeat=1: 2.5 ms`."""
    measured = {heading for row in rows for _, heading in row.cells}
    keys = dict.fromkeys(key for row in rows if "repeat" in row.settings for key in row.settings)
    for key in (key for key in keys if key not in measured and is_measured(parse_heading(key))):
        yield Column(key, role="param")


def _fields(rows: list[LineRow]) -> Iterator[tuple[int, Fields]]:
    """A table's row for each side of each row. Settings stand to the left, as in any table."""
    measured = {heading for row in rows for _, heading in row.cells}
    described = []
    for row in rows:
        # `T: 32` and `T: 9 us` are two columns.
        own = {f"{key}_" if key in measured else key: cell for key, cell in row.settings.items()}
        named = {"subject": row.name, "section": row.section, "iteration": row.counter}
        described.append(own | {key: cell for key, cell in named.items() if cell})
    blank = dict.fromkeys((key for own in described for key in own), "")
    for row, own in zip(rows, described, strict=True):
        for side in dict.fromkeys(side for side, _ in row.cells):
            results = {heading: cell for (of, heading), cell in row.cells.items() if of == side}
            yield row.line, blank | own | ({"variant": side} if side else {}) | results
