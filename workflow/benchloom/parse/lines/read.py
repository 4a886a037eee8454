"""The lines of a text to a table, which is then read as any other, with doubts about its shape."""

import re
from collections import defaultdict
from collections.abc import Iterator

from benchloom.model.errors import BenchloomError
from benchloom.model.rows import OF_SIDES, READ_AS
from benchloom.model.settings.baseline import LISTED_FIRST
from benchloom.parse.lines.neighbours import explain_each_other
from benchloom.parse.lines.passages import Passage, clauses, passages
from benchloom.parse.lines.rivals import LEFT, RIGHT
from benchloom.parse.lines.rows import LineRow, line_rows
from benchloom.parse.lines.sections import name_sections
from benchloom.parse.lines.sides import likely_sides, sides_in
from benchloom.parse.logs.patterns import Fields, as_grid
from benchloom.parse.reading import UNREAD, Note, Reading
from benchloom.parse.tables.finding.reshape import reshape
from benchloom.parse.tables.read import read_grids
from benchloom.parse.text.document import Document
from benchloom.parse.words.cells import sides_of_arrows, unit_of
from benchloom.parse.words.figures import SENTENCE, count_speeds
from benchloom.parse.words.headings import needs_unit, parse_heading
from benchloom.parse.words.names import is_baseline, is_reference

_MOST_NAMES = 500


def read_lines(
    document: Document, reading: Reading, *, takes_sentences: bool = False, takes_bare: bool = False
) -> None:
    reading.facts.typed = True
    reading.facts.details[READ_AS] = {}
    found = list(passages(document, takes_bare=takes_bare))
    explain_each_other(found)
    if takes_sentences:
        found = [own for whole in found for own in clauses(whole)]
    rows = line_rows(found, reading)
    if not any(passage.parts.values for passage in found):
        raise BenchloomError("no line such as `latency: 12.5 ms` was found")
    if len({heading for row in rows for _, heading in row.cells}) > _MOST_NAMES:
        raise BenchloomError(
            f"the lines have over {_MOST_NAMES} names: describe them with `patterns:`"
        )
    reading.notes += _notes(document, found)
    _warn_if_cut_off(document, found[-1], reading)
    name_sections(rows)
    if not any(entry.name == "subject" for entry in document.options.columns):
        _take_named_sides(rows, reading)
    _settle_sides(rows, document, reading)
    _doubt_numbered(rows, document, reading)
    _doubt_sentences(found, document, reading)
    grid = as_grid(list(_fields(rows)))
    grid.caption = document.caption
    read_grids([reshape(grid, document.options.columns)], document.options, reading)


def _notes(document: Document, found: list[Passage]) -> Iterator[Note]:
    """A note for each line with results, and for what it has besides that was not read."""
    read = {own.line for own in found if own.parts.values}
    for passage in (own for own in found if own.line in read):
        left = passage.parts.left if passage.parts.values else count_speeds(passage.text)
        if left:
            yield Note(
                passage.line, passage.text, UNREAD, "no label says what they are", numbers=left
            )
    for first, last in sorted({(own.line, own.last) for own in found if own.line in read}):
        for line in range(first, last + 1):
            text = document.lines[line - document.first_line]
            yield Note(line, text, "result", "a number with a unit or a measure")


def _warn_if_cut_off(document: Document, last: Passage, reading: Reading) -> None:
    if last.parts.values and document.is_unended(last.last):
        value = last.parts.values[-1]
        heading = parse_heading(value.label.text)
        lacks_unit = needs_unit(heading) and not (heading.unit or value.figure.unit)
        if lacks_unit or (last.text[0].isdigit() and not last.parts.names):
            reading.warn(last.line, "the last value has no name or no unit (is the file cut off?)")


def _take_named_sides(rows: list[LineRow], reading: Reading) -> None:
    """Take the sides from the rows' names, unless the lines have sides of their own."""
    own_sides = {side for row in rows for side, _ in row.cells} - {""}
    names = list(dict.fromkeys(row.name for row in rows if row.name))
    split = {name: (name, "") for name in own_sides} or sides_in(names)
    users = defaultdict(set)
    for row in (row for row in rows if row.name in split):
        for key in row.settings:
            users[key].add(split[row.name][0])
    for row in (row for row in rows if row.name in split):
        named, row.name = split[row.name]
        # A setting that only one side has is part of that side's name.
        for key in [key for key in row.settings if len(users[key]) == 1 and not own_sides]:
            named += f" {key}={row.settings.pop(key)}"
        row.cells = {(side or named, heading): cell for (side, heading), cell in row.cells.items()}
    for when, pattern in () if split else likely_sides(names).items():
        reading.offer(when, {"columns": [{"name": "subject", "pattern": pattern}]})


def _settle_sides(rows: list[LineRow], document: Document, reading: Reading) -> None:
    """Choose the baseline, and give the results that have no side to the candidate."""
    sides = list(dict.fromkeys(side for row in rows for side, _ in row.cells if side))
    if not sides:
        return
    # People write `ours vs theirs`.
    known = [side for side in sides if is_reference(side) or side == RIGHT]
    first = (known or [side for side in sides if side != "this"])[0]
    reading.facts.details[LISTED_FIRST] = first
    if LEFT in sides:
        message = f"the {RIGHT} side of each `vs` is taken as the baseline"
        reading.guess(rows[0].line, message, {f"if the {LEFT} is": {"baseline": LEFT}}, OF_SIDES)
    candidates = [side for side in sides if side != first and not is_baseline(side)] or sides
    last = "after" if "after" in sides else candidates[-1]
    taken = {(row.case, row.section, key) for row in rows for key in row.cells}
    for row in rows:
        if row.name and not any(side for side, _ in row.cells) and not document.options.format:
            message = f"some lines name no side, so they count for {last!r} and are not compared"
            reading.warn_once(row.line, message)
        for key in [key for key in row.cells if not key[0]]:
            is_taken = (row.case, row.section, (last, key[1])) in taken
            row.cells[last, f"other {key[1]}" if is_taken else key[1]] = row.cells.pop(key)


def _doubt_numbered(rows: list[LineRow], document: Document, reading: Reading) -> None:
    if document.options.columns:
        return
    for row in rows:
        headings = [heading for _, heading in row.cells]
        if first := next((own for own in headings if f"{own} 2" in headings), ""):
            alike = [own for own in headings if re.fullmatch(rf"{re.escape(first)}(?: \d+)?", own)]
            message = "a line has several values with no names, so they are numbered in order"
            reading.guess(row.line, message, _as_sides(alike, row), kind="")
            return


def _as_sides(headings: list[str], row: LineRow) -> dict[str, dict[str, object]]:
    """The flags that make these columns the sides, with each direction if no unit gives one."""
    names = sides_of_arrows(len(headings))
    has_unit = any(unit_of(cell) for (_, own), cell in row.cells.items() if own == headings[0])
    ways = (
        {"": {}}
        if has_unit
        else {f", and {way} is better": {"better": way} for way in ("lower", "higher")}
    )
    return {
        f"if they are sides{when}": {
            "columns": [
                {"name": name, "header": heading, "role": "variant", **keys}
                for name, heading in zip(names, headings, strict=True)
            ]
        }
        for when, keys in ways.items()
    }


def _doubt_sentences(found: list[Passage], document: Document, reading: Reading) -> None:
    """Doubt a sentence's lone figure: only an arrow or `vs` shows that it is a result."""
    told = (own for own in found if own.rule == SENTENCE and not document.options.format)
    for passage in (own for own in told if not all(value.side for value in own.parts.values)):
        message = "times or rates are taken from sentences, with the words around them as names"
        reading.guess(passage.line, message, {"if they are the results": {"format": "sentences"}})


def _fields(rows: list[LineRow]) -> Iterator[tuple[int, Fields]]:
    """A table's row for each side of each row. Settings stand to the left, as in any table."""
    measured = {heading for row in rows for _, heading in row.cells}
    described = []
    for row in rows:
        # `T: 32` and `T: 9 us` are two columns.
        own = {f"{key}_" if key in measured else key: cell for key, cell in row.settings.items()}
        named = {
            "subject": row.name,
            "section": row.section,
            "iteration": row.counter,
            "remarks": row.remarks,
        }
        described.append(own | {key: cell for key, cell in named.items() if cell})
    blank = dict.fromkeys((key for own in described for key in own), "")
    for row, own in zip(rows, described, strict=True):
        for side in dict.fromkeys(side for side, _ in row.cells):
            results = {heading: cell for (of, heading), cell in row.cells.items() if of == side}
            yield row.line, blank | own | ({"variant": side} if side else {}) | results
