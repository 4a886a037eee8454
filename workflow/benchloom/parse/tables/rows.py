"""One row of a table: its case, its status and its values."""

import math
import re
from typing import Any, get_args

from benchloom.model.errors import BenchloomError
from benchloom.model.labels.params import decode_params, encode_params
from benchloom.model.metrics import COUNTED, THROUGHPUT, Kind
from benchloom.model.rows import OK, Case, Outcome
from benchloom.model.settings.baseline import LISTED_FIRST
from benchloom.model.settings.study_yaml import ReadOptions
from benchloom.parse.reading import Reading
from benchloom.parse.tables.finding.grid import Grid, Row
from benchloom.parse.tables.meaning.columns import TableColumn
from benchloom.parse.text.document import Document
from benchloom.parse.text.json_text import records
from benchloom.parse.text.numbers import parse_number
from benchloom.parse.words import cells
from benchloom.parse.words.headings import MULTIPLES, snake_case, unit_in
from benchloom.parse.words.names import COMPARED, METADATA

_PLACES = ("subject", "phase", "device", "run")


def note_params(grid: Grid, columns: list[TableColumn], reading: Reading) -> None:
    """Record which param the table compares, and which only describe its set-up."""
    params = {index: column.name for index, column in enumerate(columns) if column.role == "param"}
    metadata = [name for name in params.values() if METADATA.fullmatch(snake_case(name))]
    reading.facts.metadata = tuple(dict.fromkeys([*reading.facts.metadata, *metadata]))
    for column in (column for column in columns if column.role == "status"):
        if unknown := [word for word in column.filled if not cells.status_named(word)]:
            remedies = {
                "if it is no failure": {"columns": [column.entry(role="ignore")]},
                "if it is one": {"columns": [column.entry("accuracy")]},
            }
            if column.numbers:
                remedies["if it is an exit code"] = {"columns": [column.entry("exit_code")]}
            message = f"the status {unknown[0]!r} is unknown, and is not taken as a failure"
            reading.guess(grid.line, message, remedies)
    for column in columns:
        if column.metric[:2] == THROUGHPUT[:2] and not (column.variant or column.is_of_rows):
            reading.facts.details[COUNTED] = column.name
    if first := next((column.variant for column in columns if column.variant), ""):
        reading.facts.details.setdefault(LISTED_FIRST, first)
    groups = [name for column in columns if column.pattern for name in column.pattern.groupindex]
    names = ["variant"] if "variant" in groups or first else []
    names += [column.name for column in columns if column.role == "variant"]
    usual = [
        (len({row.cells[index] for row in grid.rows if not row.damage}) < 2, place, name)
        for index, name in params.items()
        for place, word in enumerate(COMPARED)
        if snake_case(name).rpartition("_")[2] == word
    ]
    names += [name for *_, name in sorted(usual)]
    shared = reading.facts.compared_param = reading.facts.compared_param or next(iter(names), "")
    for column in columns:
        if column.role == "variant" and not column.given and shared not in params.values():
            column.name = shared
    if usual and not min(usual)[0] and shared not in {*names, *params.values()}:
        # A document has one such param, whatever each of its tables calls it.
        next(column for column in columns if column.name == min(usual)[2]).name = shared


def case_of(row: Row, columns: list[TableColumn], decimal: str, base: Case) -> Case:
    places: dict[str, Any] = {}
    params: dict[str, object] = decode_params(base.params)
    for column, cell in zip(columns, row.cells, strict=False):
        said = column.name if column.role == "describing" and cell else ""
        if column.pattern:
            found = column.pattern.fullmatch(cell)
            if not found:
                message = f"{cell!r} does not fit the pattern of the column {column.name}"
                raise BenchloomError(message)
            groups = {name: text for name, text in found.groupdict().items() if text}
            places |= {name: text for name, text in groups.items() if name in _PLACES}
            params |= {name: text for name, text in groups.items() if name not in _PLACES}
        elif column.role in _PLACES:
            places[column.role] = cell or column.blank
        elif said == "method" or (said == "kind" and cell in get_args(Kind)):
            places[said] = cell
        elif said == "params" and cell != "{}":
            listed = next(records(Document("", cell, ReadOptions()), Reading()), None)
            params = (listed if listed and listed.whole else {"params": cell}) | params
        elif (column.role in ("param", "variant") and cell) or said == "kind":
            params[column.name] = _param(column.renamed.get(cell, cell), decimal)
    if not places.get("subject", base.subject):
        raise BenchloomError("the row names no subject")
    return base._replace(params=encode_params(params), **places)


def cases_under(column: TableColumn, case: Case) -> list[Case]:
    """The row's case with what the column's heading adds. A check may be about several sides."""
    if not (column.variant or column.checked or column.keys):
        return [case]
    places: dict[str, Any] = {key: own for key, own in column.keys.items() if key in _PLACES}
    params = decode_params(case.params)
    params |= {key: own for key, own in column.keys.items() if key not in (*_PLACES, "repeat")}
    sides = [{"variant": side} if side else {} for side in column.checked or [column.variant]]
    return [case._replace(params=encode_params(params | side), **places) for side in sides]


def _param(cell: str, decimal: str) -> object:
    """`1,024`, `0,5` or `TRUE` as the value that another file would write plainly."""
    if cell.lower() in ("true", "false"):
        return cell.lower() == "true"
    number = None if cell.isdigit() else parse_number(cell, decimal)
    is_plain = decimal == "." and not re.search(r"[, '’\u202f]", cell)
    return cell if number is None or is_plain else number


def status_of(pairs: list[tuple[TableColumn, str]]) -> Outcome:
    """What the row's status and error columns say of all its values."""
    for flag, cell in pairs:
        marks = cells.samples(cell) if flag.role == "failure" else ()
        if not all(cells.is_no_error(mark) or mark in ("0", "0.0") for mark in marks):
            return Outcome("failed", f"{flag.name} is {cell}")
    said = {column.role: (column, cell) for column, cell in pairs if not cells.is_absent(cell)}
    column, detail = said.get("detail", (None, ""))
    if "status" in said:
        word = said["status"][1]
        has_values = any(c.role == "metric" and cells.quantity(v) for c, v in pairs)
        outcome = cells.status_named(word) or (OK if has_values else cells.outcome_of(word))
        return outcome._replace(detail=detail) if detail and outcome != OK else outcome
    is_error = column and "error" in column.name.lower() and not cells.is_no_error(detail)
    return Outcome("failed", detail) if is_error else OK


def value_of(cell: str, column: TableColumn, decimal: str) -> tuple[Outcome, float]:
    if column.role == "check":
        return cells.outcome_of(cell), math.nan
    found = cells.quantity(cell)
    number = parse_number(found.number, decimal) if found else None
    if found and number is None and "," not in found.number:
        number = parse_number(found.number)  # `0.2` among decimal commas has only one meaning
    if found is None or number is None:
        if cells.is_gap(cell) or (cell[0].isalpha() and not cells.is_pass(cell)):
            return cells.outcome_of(cell), math.nan
        raise BenchloomError(f"{column.name} is {cell!r}, which is not a number")
    factor = column.factor
    if found.unit in MULTIPLES and factor and column.metric.unit in ("", "1/s"):
        factor *= MULTIPLES[found.unit]
    elif found.unit and found.unit != column.unknown_unit:
        unit = unit_in(found.unit)
        if unit is None or unit.base != column.metric.unit:
            raise BenchloomError(f"{column.name} is {cell!r}: an unknown unit, or not the column's")
        factor = unit.factor
    if factor is None:
        raise BenchloomError(f"{column.name} is {cell!r}, without a unit as the other cells have")
    value = number * factor
    if not math.isfinite(value) or (number < 0 and is_speed(column)):
        return Outcome("failed", cell), math.nan
    return OK, value


def is_speed(column: TableColumn) -> bool:
    """Whether the column holds times or rates, of which a script writes 0 or less for a failure."""
    is_directed = column.metric.better != "none"
    return column.metric.unit.endswith("s") and is_directed and not column.has_status
