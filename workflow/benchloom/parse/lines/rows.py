"""A text's passages to rows, each with the settings and the headings that stand above it."""

import re
from collections import Counter
from dataclasses import dataclass

from benchloom.parse.lines.parts import LineParts, headings_of
from benchloom.parse.lines.passages import Passage
from benchloom.parse.lines.wording import is_known_key, is_measure
from benchloom.parse.reading import Note, Reading
from benchloom.parse.words.figures import COMPARES, figures
from benchloom.parse.words.headings import snake_case
from benchloom.parse.words.names import ROLE_BY_NAME

_VARIABLE = re.compile(r"^[ $+]*(?:export )?([A-Z][A-Z\d]*_\w+) ?= ?([\w.,-]+) *$")
# A number, a shape or a word. Anything longer is more likely code or a message.
_PLAIN_VALUE = re.compile(r"[\w.,^/:=+-]+(?: [\w.-]+){0,3}|[(\[][\d, x]+[)\]]")
_MOST_WORDS = 5
# A time of day or an address, which differs between samples.
_INCIDENTAL = re.compile(r"\d+(?:[:/-]\d+){2,}[\w.]*|(?:at:? ?)?0x\w+|https?://\S+")


@dataclass
class LineRow:
    line: int
    name: str
    settings: dict[str, str]
    # By side and heading. Most have no side.
    cells: dict[tuple[str, str], str]
    counter: str
    remarks: str
    # The lines of text since the row before it.
    above: list[str]
    # Its counter stands in its own line.
    is_step: bool
    section: str = ""

    @property
    def case(self) -> tuple[object, ...]:
        return self.name, *self.settings.items()


def line_rows(found: list[Passage], reading: Reading) -> list[LineRow]:
    """The rows. Lines that follow each other and give different results of one case are one."""
    rows: list[LineRow] = []
    held, counter, above = dict[str, str](), "", list[str]()
    variables = filter(None, (_VARIABLE.match(own.text) for own in found))
    varied = Counter(name for name, _ in {own.groups() for own in variables})
    counted = [own.parts for own in found if own.parts.counter and not own.parts.values]
    # `Run 1: gemm`, `Run 2: scan` only number different work.
    is_counted = len({own.counter for own in counted}) > len({(*own.names,) for own in counted})
    counts = Counter(value.label.text for own in found for value in own.parts.values)
    is_open = False
    for passage in found:
        parts = passage.parts
        if parts.values or parts.outcomes:
            sides = [value.side for value in parts.values]
            keys = zip(sides, headings_of(parts.values), strict=True)
            cells = {key: value.cell for key, value in zip(keys, parts.values, strict=True)}
            cells |= {("", heading): cell for heading, cell in parts.outcomes.items()}
            name, remarks = " ".join(parts.names), " ".join(parts.remarks)
            step = parts.counter or counter
            row = LineRow(
                passage.line,
                name,
                held | parts.settings,
                cells,
                step,
                remarks,
                above,
                bool(parts.counter),
            )
            if is_open and _goes_on(rows[-1], row, parts, counts):
                rows[-1].cells |= cells
            else:
                rows.append(row)
            above, is_open = [], True
        elif parts.counter and is_counted:
            counter = parts.counter
            above += filter(None, [" ".join(parts.names)])
            held = held | parts.settings
        elif re.search(r"\w", passage.text) and passage.rule != COMPARES:
            if settings := _held_settings(passage, varied):
                note = Note(passage.line, passage.text, "setting", "it holds for the lines below")
                reading.notes.append(note)
                reading.facts.metadata += tuple(
                    snake_case(key) for key in settings if _is_incidental(key, settings[key])
                )
                held = held | settings
            above.append(" ".join(_INCIDENTAL.sub("", passage.text).split()).strip("#*=-:`/> "))
            is_open = is_open and not (settings or re.search(r"^\s*(?:#|\*\*)|:\s*$", passage.text))
    return rows


def _goes_on(last: LineRow, row: LineRow, parts: LineParts, counts: Counter[str]) -> bool:
    """Whether the line adds to the last row. One that comes once, such as a total, does not."""
    recurs = all(counts[value.label.text] > 1 for value in parts.values)
    is_about = not (parts.names or parts.settings) and (recurs or not last.name)
    is_same_step = row.counter == last.counter or not row.is_step
    return (
        (is_about or row.case == last.case)
        and is_same_step
        and last.cells.keys().isdisjoint(row.cells)
    )


def _held_settings(passage: Passage, varied: Counter[str]) -> dict[str, str]:
    """The settings of a line with no results, if one has a name that is usual for a setting."""
    if variable := _VARIABLE.match(passage.text):
        is_varied = varied[variable[1]] > 1 and not is_measure(variable[1])
        return {variable[1]: variable[2]} if is_varied else {}
    parts = passage.parts
    settings = {
        key: cell
        for key, cell in parts.settings.items()
        if _PLAIN_VALUE.fullmatch(cell) and (cell[0] in "([0123456789" or len(key) > 1)
        if ROLE_BY_NAME.get(snake_case(key)) not in ("ignore", "detail", "status")
    }
    is_usual = any(is_known_key(key) and len(key.split()) < 4 for key in settings)
    is_prose = len(" ".join(parts.names).split()) > _MOST_WORDS or "://" in passage.text
    return settings if is_usual and not is_prose else {}


def _is_incidental(key: str, cell: str) -> bool:
    """Whether it is more likely a count of what happened, as `num_drafts: 17544`, than a choice."""
    is_counted = "." in cell or snake_case(key).startswith(("num_", "total_"))
    return is_counted and any(figure.may_be_measured for figure in figures(cell))
