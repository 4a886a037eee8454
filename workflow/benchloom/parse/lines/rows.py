"""A text's passages to rows, each with the settings and the text that stand above it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import count

from benchloom.parse.lines.parts import LineParts
from benchloom.parse.lines.passages import Passage
from benchloom.parse.lines.values import Value
from benchloom.parse.lines.wording import MEASURE_WORDS, is_known_key, is_measure, is_statistic
from benchloom.parse.reading import Note, Reading
from benchloom.parse.words.cells import is_gap, unit_of
from benchloom.parse.words.figures import COMPARES, count_speeds, figures
from benchloom.parse.words.headings import SPREADS, name_of_unit, parse_heading, snake_case, unit_in
from benchloom.parse.words.names import ROLE_BY_NAME

# A variable of the environment or a compiler's `-D`, which counts only if it changes.
_VARIABLE = re.compile(r"[ $+]*(?:export |-D)?((?<=-D)\w+|[A-Z][A-Z\d]*_\w+)=([\w.,-]+)[ \\]*$")
# A number, a shape or a few words. Anything longer is more likely code or a message.
_PLAIN_VALUE = re.compile(r"[\w.,^/:=+-]+(?: [\w.-]+){0,3}|[(\[][\d, x]+[)\]]")
_MOST_WORDS = 5
# A time of day or an address, which differs between samples.
_INCIDENTAL = re.compile(r"\d+(?:[:/-]\d+){2,}[\w.]*|(?:at:? ?)?0x\w+|https?://\S+")


@dataclass
class LineRow:
    line: int
    parts: LineParts
    name: str
    settings: dict[str, str]
    # By side and heading. Most have no side.
    cells: dict[tuple[str, str], str]
    # Its own, or that of a line above.
    counter: str
    # The lines of text since the row before it.
    above: list[str]
    section: str = ""

    @property
    def case(self) -> tuple[object, ...]:
        return self.name, *self.settings.items()


def line_rows(found: list[Passage], reading: Reading) -> list[LineRow]:
    """The rows. Lines that follow each other and give different results of one case are one."""
    rows: list[LineRow] = []
    held, counter, above, is_open = dict[str, str](), "", list[str](), False
    labels = Counter(value.label + value.quantity for own in found for value in own.parts.values)
    counted = [own.parts for own in found if own.parts.counter and not own.parts.values]
    # `Run 1: gemm`, `Run 2: scan` only number different work.
    is_counted = len({own.counter for own in counted}) > len({(*own.names,) for own in counted})
    variables = filter(None, (_VARIABLE.match(own.text) for own in found))
    varied = Counter(name for name, _ in {own.groups() for own in variables})
    for passage in found:
        parts = passage.parts
        if parts.values or parts.outcomes:
            name, settings = " ".join(parts.names).strip(), held | parts.settings
            row = LineRow(
                passage.line, parts, name, settings, _cells(parts), parts.counter or counter, above
            )
            if is_open and _goes_on(rows[-1], row, labels):
                rows[-1].cells |= row.cells
            else:
                rows.append(row)
            above, is_open = [], True
        elif parts.counter and is_counted:
            counter, held = parts.counter, held | parts.settings
            above.append(" ".join(parts.names))
        elif re.search(r"\w", passage.text) and passage.rule != COMPARES:
            variable = _VARIABLE.match(passage.text)
            is_varied = variable and varied[variable[1]] > 1 and not is_measure(variable[1])
            settings = (
                {variable[1]: variable[2]}
                if variable and is_varied
                else _held_settings(passage, reading)
            )
            held = held | settings
            above.append(" ".join(_INCIDENTAL.sub("", passage.text).split()).strip("#*=-:`/> "))
            is_open = is_open and not (settings or re.search(r"^\s*(?:#|\*\*)|:\s*$", passage.text))
    return rows


def _cells(parts: LineParts) -> dict[tuple[str, str], str]:
    """The line's results, each under a heading of its own. The nameless are numbered."""
    cells: dict[tuple[str, str], str] = {}
    stem, named = "", ""
    for earlier, value in zip([None, *parts.values], parts.values, strict=False):
        unit, label = value.figure.unit.rpartition(" ")[2], value.label
        is_in_row = earlier and earlier.figure.kind == value.figure.kind
        if label.lower() in SPREADS:
            named = f"{stem} {label}"
        elif label and not (unit and label.isalpha() and unit_in(label)):
            # `eval time: 2 s (500 tok/s)` has an `eval throughput`.
            kept = (w for w in label.split() if not (w.lower() in MEASURE_WORDS or is_statistic(w)))
            stem = "" if parse_heading(label).unit else " ".join(kept)
            named = f"{label} {value.quantity}"
        elif not (is_in_row and (value.joint in ("space", "slash") or value.tag)):
            stem = stem if earlier and earlier.figure.unit else ""
            named = value.quantity or f"{stem} {_name_by_unit(value)}"
        heading = " ".join(f"{named} {value.tag}".split())
        if (value.side, heading) in cells and _counted(unit) != _counted(
            parts.values[0].figure.unit
        ):
            heading = f"{heading} {_counted(unit) or 'in all'}"
        keys = ((value.side, f"{heading} {turn}" if turn > 1 else heading) for turn in count(1))
        number = value.figure.number
        cell = number if is_gap(number) else f"{number} {unit}".strip()
        cells[next(key for key in keys if key not in cells)] = cell
    return cells | {("", heading): cell for heading, cell in parts.outcomes.items()}


def _name_by_unit(value: Value) -> str:
    """`time` for `2 ms`, but `output throughput` for `900 output tokens/s`."""
    what, _, unit = value.figure.unit.rpartition(" ")
    name = (
        "speedup"
        if unit in ("x", "×")
        else name_of_unit(value.figure.base or unit_of(value.figure.number))
    )
    return f"{what} {name} {_counted(unit) if unit.endswith('token') else ''}"


def _counted(unit: str) -> str:
    """What a unit counts: `of tokens` for `tokens/s`, and `per op` for `ms/op`."""
    top, _, bottom = unit.partition("/")
    base = known.base if bottom and (known := unit_in(unit)) else ""
    return {"1/s": f"of {top}", "s": f"per {bottom}"}.get(base, "")


def _goes_on(last: LineRow, row: LineRow, labels: Counter[str]) -> bool:
    """Whether the line adds to the last row. One that comes once, such as a total, does not."""
    recurs = all(labels[value.label + value.quantity] > 1 for value in row.parts.values)
    is_about = not (row.name or row.parts.settings) and (recurs or not last.name)
    is_new = row.parts.counter not in ("", last.counter) or last.cells.keys() & row.cells.keys()
    return (is_about or row.case == last.case) and not is_new


def _held_settings(passage: Passage, reading: Reading) -> dict[str, str]:
    """The settings of a line with no results, if one has a name that is usual for a setting."""
    settings = {
        key: cell
        for key, cell in passage.parts.settings.items()
        if _PLAIN_VALUE.fullmatch(cell) and (cell[0] in "([0123456789" or len(key) > 1)
        if ROLE_BY_NAME.get(snake_case(key)) not in ("ignore", "detail", "status")
        if not re.search(r"(?i)(?<!device)[ _]id$", key)  # a job's, which is new in each run
    }
    is_prose = len(" ".join(passage.parts.names).split()) > _MOST_WORDS or "://" in passage.text
    is_usual = any(is_known_key(key) and len(key.split()) < 4 for key in settings)
    if is_prose or not is_usual or count_speeds(passage.text):
        return {}
    reading.notes.append(
        Note(passage.line, passage.text, "setting", "it holds for the lines below")
    )
    for key, cell in settings.items():
        # `num_drafts: 17544` is more likely a count of what happened than a choice.
        is_count = "." in cell or snake_case(key).startswith(("num_", "total_"))
        if is_count and any(figure.may_be_measured for figure in figures(cell)):
            reading.facts.metadata += (snake_case(key),)
    return settings
