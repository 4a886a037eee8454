"""The tables that `torch.utils.benchmark.Compare` prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchloom.model import metrics
from benchloom.model.errors import BenchloomError
from benchloom.model.labels.params import encode_params
from benchloom.model.rows import Case
from benchloom.model.units import parse_unit
from benchloom.parse.format import Format
from benchloom.parse.reading import Reading, refusal
from benchloom.parse.text.document import Document
from benchloom.parse.text.numbers import decimal_mark, is_number, parse_number

_TITLE = re.compile(r"\s*\[-* (.*) -*\]\s*")
_THREADS = re.compile(r"^[ \t]*(\d+) threads: ?-", re.MULTILINE)
_UNIT = re.compile(r"\s*Times are in \w+ \(([^()]*)\)")
_ENVIRONMENT = re.compile(r"\((.*?)\) {2,}(\S.*)")
_RATIO = re.compile(r"speed[- ]?up|\bratio\b", re.IGNORECASE)


@dataclass
class _Table:
    label: str
    line: int
    lines: list[tuple[int, str]] = field(default_factory=list)
    unit: str | None = None


def recognise(document: Document) -> bool:
    return bool(_THREADS.search(document.text)) and any(map(_TITLE.fullmatch, document.lines))


def read(document: Document, reading: Reading) -> None:
    for table in _tables(document):
        try:
            _read_table(table, document, reading)
        except BenchloomError as error:
            reading.problems.append(refusal(error))


def _tables(document: Document) -> list[_Table]:
    tables: list[_Table] = []
    for line, text in document.numbered():
        if title := _TITLE.fullmatch(text):
            tables.append(_Table(title[1].strip(), line))
        elif tables and tables[-1].unit is None and text.strip():
            if unit := _UNIT.match(text):
                tables[-1].unit = unit[1]
            else:
                tables[-1].lines.append((line, text))
    return [table for table in tables if table.lines and "|" in table.lines[0][1]]


def _read_table(table: _Table, document: Document, reading: Reading) -> None:
    listed = (column.unit for column in document.options.columns if column.name == "time")
    table.unit = table.unit or next(listed, None)
    if table.unit is None:
        raise BenchloomError(
            f"the table {table.label!r} lacks the line `Times are in …` that gives its unit, so it "
            "is not read (is the file cut off?)",
            table.line,
            {
                f"if the unit is {unit}": {"columns": [{"name": "time", "unit": unit}]}
                for unit in ("us", "ms", "ns", "s")
            },
        )
    unit = parse_unit(table.unit)
    if unit is None or unit.base != "s":
        raise BenchloomError(
            f"the table's times are in the unknown unit {table.unit!r}", table.line
        )
    columns = [cell.strip() for cell in table.lines[0][1].split("|")[1:]]
    rows = list(_rows(table, len(columns), document, reading))
    numeric = ((line, cell) for line, _, cells in rows for cell in cells)
    decimal = decimal_mark(numeric, "|", document.options.decimal)
    by_environment = len(columns) == 1 and any("env" in params for _, params, _ in rows)
    reading.facts.compared_param = "env" if by_environment else "description"
    for line, params, cells in rows:
        for column, cell in zip(columns, cells, strict=True):
            if not cell:
                continue
            if _RATIO.search(column):
                message = f"the column {column!r} is taken for a ratio of the others, and not read"
                reading.warn_once(table.line + 1, message)
            elif (number := parse_number(cell, decimal)) is None:
                reading.error(line, f"{column} is {cell!r}, which is not a number")
            else:
                encoded = encode_params(params | {"description": column})
                subject = table.label or params["sub_label"]
                case = Case(subject, "benchmark", "", encoded, "", "torch.utils.benchmark")
                reading.add(case, metrics.TIME, number * unit.factor, line)


def _rows(
    table: _Table, width: int, document: Document, reading: Reading
) -> Iterator[tuple[int, dict[str, str], list[str]]]:
    # The thread count and the environment are written once, and hold for the rows below.
    group: dict[str, str] = {}
    for line, text in table.lines[1:]:
        if threads := _THREADS.match(text):
            group = {"threads": threads[1]}
            continue
        label, *cells = text.rsplit("|", width)
        # A statement may hold `|`; a number or a blank before one is a cell too many.
        spare = [cell.partition("(")[0].strip() for cell in label.split("|")[1:]]
        if len(cells) < width or any(not cell or is_number(cell) for cell in spare):
            if cells or re.search(r"\d\.\d", text):
                reading.error(line, document.ragged(line, text.count("|") + 1, width + 1))
            continue
        label = label.strip()
        if environment := _ENVIRONMENT.fullmatch(label):
            group, label = group | {"env": environment[1]}, environment[2]
        yield line, group | {"sub_label": label}, [cell.partition("(")[0].strip() for cell in cells]


FORMAT = Format("torch-compare", "Tables of torch.utils.benchmark.Compare", recognise, read, 30)
