"""JSON Lines and Parquet as grids, so that their columns are told as a CSV's are."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from itertools import takewhile
from typing import IO, Any, NamedTuple

from benchloom.model.errors import BenchloomError
from benchloom.parse import limits
from benchloom.parse.reading import Reading
from benchloom.parse.tables.finding.grid import Grid, Row
from benchloom.parse.text.document import Document
from benchloom.parse.text.json_text import Record, records
from benchloom.parse.text.numbers import is_number
from benchloom.parse.words import headings
from benchloom.parse.words.cells import went_wrong
from benchloom.parse.words.headings import MEASURES, STATISTICS, is_measured, parse_heading
from benchloom.parse.words.names import CHECKS, ROLE_BY_NAME, SET_UP, SUBJECTS, are_sides

_JSON_LINE = re.compile(r'^[ \t]*(?:\[\s*)?\{\s*"', re.MULTILINE)
_CASE_AND_METRIC = re.compile(r"(.+)[-/]([^-/]{4,})")
_HOLDERS = headings.words(
    "metrics stats statistics summary resources performance measurements timing timings"
)
# More decimals than anyone types, other than the noise in 0.30000000000000004.
_LONG = re.compile(r"\.(?!\d*(?:0{9}|9{9}))\d{6}")
_SHAPE = re.compile(r"(?i)(shape|dims|strides?|grid|block|tile)$")


class _Result(NamedTuple):
    # The keys that lead to its object.
    path: tuple[str, ...]
    line: int
    fields: dict[str, Any]
    outer: dict[str, Any] = {}  # noqa: RUF012


def _cell(value: Any) -> str:
    # pandas writes a missing value as null in JSON and Parquet, and as an empty cell in CSV.
    if value is None:
        return ""
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return f"{value:.1f}"
    return str(value).strip()


def json_grids(document: Document, reading: Reading) -> list[Grid]:
    """Rows of the objects that look like results, and not like a program's settings."""
    if not _JSON_LINE.search(document.text):
        return []
    found = [record for record in records(document, reading) if record.whole]
    rows = [row for record in found for row in _rows(record, ())]
    if len(found) == 1 and (not rows or are_sides([*found[0]])):
        bare = _bare_values(found[0])
        if len(bare) > max(len(rows), 1) and re.search(r'\d\.\d|"unit"', document.text):
            rows = bare
    if not rows and (len(found) > 1 or document.options.columns):
        flat = (own for own in found if not any(map(own.children, own)))
        rows = [_Result((), own.line, _fields(own)) for own in flat]
    # `results` beside `environment`, say, is no name of a case.
    levels = zip(*(row.path[:-1] for row in rows if row.path), strict=False)
    shared = sum(1 for _ in takewhile(lambda keys: len(set(keys)) == 1, levels))
    # Summaries, items of lists and objects of one `value` each make a table of their own.
    tables: dict[object, list[tuple[int, dict[str, Any]]]] = defaultdict(list)
    # Of the fields around a row, the device and the outcome count, and those that tell rows apart.
    seen = defaultdict(set)
    for key, value in (item for row in rows for item in row.outer.items()):
        seen[key].add(_cell(value))
    for path, line, fields, outer in rows:
        telling = (key for key in outer if len(seen[key]) > 1 or _holds_for_rows(key, outer[key]))
        fields = {key: outer[key] for key in telling} | fields
        *groups, name = [key for key in path[shared:] if key] or [""]
        own = {f"group{i if i > 1 else ''}": group for i, group in enumerate(groups, 1)}
        if name not in ("", fields.get("name")):
            own["key" if "name" in fields else "name"] = name
        kind = bool(path), path.count(""), bool({"value", "metric_value"} & set(fields))
        tables[kind] += [(line, point | own) for point in _points(fields)]
    largest = max(tables.values(), key=lambda own: sum(len(row[1]) for row in own), default=[])
    return [replace(_grid(own), is_minor=own is not largest) for own in tables.values()]


def _holds_for_rows(key: str, value: Any) -> bool:
    # `"passed": 3` is a count, and `"check": false` a setting.
    is_outcome = key in CHECKS - {"check"} | {"success", "error"} and not is_number(_cell(value))
    return is_outcome or ROLE_BY_NAME.get(key) in ("device", "status")


def _points(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each point of a sweep such as `{"sizes": [8, 16], "ms": [1.5, 2.5]}`."""
    lists = {k: v for k, v in fields.items() if isinstance(v, list) and not _SHAPE.search(k)}
    count = next((len(values) for key, values in lists.items() if _names_a_measure([key])), 0)
    along = [key for key, values in lists.items() if len(values) == count]
    if count < 2 or all(
        _names_a_measure([key]) or _LONG.search(_cell(lists[key])) for key in along
    ):
        return [fields]
    return [fields | {key: lists[key][index] for key in along} for index in range(count)]


def _grid(rows: list[tuple[int, dict[str, Any]]]) -> Grid:
    header = list(dict.fromkeys(key for _, fields in rows for key in fields))
    _check_size(len(header) * len(rows))
    cells = [Row(line, [_cell(fields.get(key)) for key in header]) for line, fields in rows]
    return Grid(header, rows[0][0], ",", cells, is_typed=True)


def _names_a_measure(keys: Iterable[str]) -> bool:
    named = map(parse_heading, keys)
    return any(
        is_measured(own) or own.name in ("value", "metric_value") or own.words <= STATISTICS
        for own in named
    )


def _fields(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects as keys such as `config.batch`. A `unit` belongs to the object that has it."""
    flat: dict[str, Any] = {}
    unit = record.get("unit") if prefix else None
    for key, value in record.items():
        if isinstance(value, Record):
            flat |= _fields(value, f"{prefix}{key}.")
        elif unit is None:
            flat[prefix + key] = value
        elif key != "unit" and not isinstance(value, str):
            name = prefix[:-1] if key in ("value", "avg", "mean") else prefix + key
            flat[f"{name} ({unit})"] = value
    return flat


def _rows(record: Record, path: tuple[str, ...]) -> list[_Result]:
    """Objects of results at any depth, each with the other fields of the objects around it."""
    if named := _named_values(record):
        return [_Result((*path, name), record.line, row) for name, row in named.items()]
    record = _with_parts(record)
    inner: dict[str, list[_Result]] = {}
    for key, value in record.items():
        if not (_is_metric(key, value) or SET_UP.fullmatch(key)):
            # An item of a list has no name of its own.
            listed = [row for own in record.children(key) for row in _rows(own, (*path, key, ""))]
            inner[key] = (_rows(value, (*path, key)) if isinstance(value, Record) else []) + listed
    own = _fields({k: v for k, v in record.items() if not (inner.get(k) or record.children(k))})
    rows = [row for found in inner.values() for row in found]
    results = [key for key in own if not SET_UP.match(key) and _names_a_measure([key])]
    # Around other results, `qps` or `size_mb` is more likely a setting.
    results = [key for key in results if not rows or _is_outcome(key)]
    outer = {k: v for k, v in own.items() if k not in results and not k.startswith("metric_")}
    rows = [row._replace(outer=outer | row.outer) for row in rows]
    own = {k: v for k, v in own.items() if not (rows and SET_UP.match(k))}
    return (
        [_Result(path, record.line, own), *rows]
        if results or (_has_failed(own) and not rows)
        else rows
    )


def _has_failed(fields: dict[str, Any]) -> bool:
    """Whether the object names some work, and tells of a failure in place of its results."""
    tells_of_failure = fields.get("error") or went_wrong(_cell(fields.get("status")))
    return bool(fields.keys() & SUBJECTS and tells_of_failure)


def _with_parts(record: Record) -> Record:
    """The object with the fields of those in it that name no case, such as `"metrics": {…}`."""
    merged = copy(record)
    for key in (key for key in record if key in _HOLDERS and len(record) > 1):
        own = record.child(key)
        if (
            _is_flat(own)
            and merged.keys().isdisjoint(own)
            and not (_is_metric(key, own) or _named_values(own))
        ):
            merged |= merged.pop(key)
    return merged


def _is_flat(value: Any) -> bool:
    return isinstance(value, Record) and not any(map(value.child, value)) and bool(value)


def _is_metric(key: str, value: Any) -> bool:
    """Whether the object is a metric of its parent: `"latency": {"p50": 2, "unit": "ms"}`."""
    if not _is_flat(value) or any(map(value.children, value)):
        return False
    heading = parse_heading(key)
    is_named = heading.unit or heading.words & MEASURES - {"loss"}
    has_unit = "unit" in value and "metric" not in value and is_measured(heading)
    # `memory_copy` may be a case, and so may a `memory` that has a time.
    units = [headings.spelling(unit) for own in value if (unit := parse_heading(own).unit)]
    is_plain = all(heading.words <= MEASURES and headings.fits_unit(heading, own) for own in units)
    others = (parse_heading(own).words & MEASURES - heading.words for own in value)
    return has_unit or bool(is_named and is_plain and not (units and any(others)))


def _is_outcome(key: str) -> bool:
    unit, words = parse_heading(key).unit, set(headings.snake_case(key).split("_"))
    return bool(
        (unit and unit.base == "s")
        or words & (MEASURES | STATISTICS | {"value", "per", "s", "tps"})
    )


def _bare_values(record: Record, path: tuple[str, ...] = ()) -> list[_Result]:
    """Rows of objects that hold only numbers: `{"before": {"gemm": 2.5}, "unit": "ms"}`."""
    shared = {key: record[key] for key in ("metric", "unit") if key in record}
    rows = []
    for key, value in record.items():
        if isinstance(value, Record):
            inner = _bare_values(value, (*path, key))
            rows += [row._replace(fields=shared | row.fields) for row in inner]
        elif isinstance(value, int | float) and not _names_a_measure([key]):
            names = dict(zip(("name", "group", "set"), (key, *path[::-1]), strict=False))
            rows.append(_Result((), record.line, names | {"value": value} | shared))
        elif key not in shared:
            return []
    return rows


def _named_values(record: Record) -> dict[str, dict[str, Any]]:
    """Fields by case, if each key is a case and a metric: `{"bert-eval-latency_ms": 1.5}`."""
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in record.items():
        found = _CASE_AND_METRIC.fullmatch(key)
        if not found or isinstance(value, Record) or not is_measured(parse_heading(found[2])):
            return {}
        if parse_heading(found[1]).words <= STATISTICS | headings.STEPS | MEASURES:
            return {}
        rows[found[1]][found[2]] = value
    return rows


def is_parquet(head: bytes) -> bool:
    return head[:4] == b"PAR1" and not head[4:5].isalnum()


def parquet_grid(stream: IO[bytes]) -> Grid:
    """The Parquet file as a grid, with each row's number as its line."""
    # Arrow is slow to import, and most studies have no Parquet.
    import pyarrow as pa
    import pyarrow.parquet as pq

    from benchloom.model.tables import check_table_version

    data = stream.read(limits.MAX_TEXT_BYTES + 1)
    if len(data) > limits.MAX_TEXT_BYTES:
        raise limits.too_large("the Parquet file", limits.MAX_TEXT_BYTES)
    try:
        file = pq.ParquetFile(io.BytesIO(data))
        about = file.metadata
        check_table_version(about.metadata or {}, "the table")
        _check_size(about.num_rows * about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limits.MAX_TEXT_BYTES:
            raise limits.too_large("the unpacked Parquet file", limits.MAX_TEXT_BYTES)
        table = file.read().flatten()
        # One object for each distinct text keeps millions of rows small.
        shared: dict[str, str] = {}
        columns = [
            [shared.setdefault(cell, cell) for cell in map(_cell, column.to_pylist())]
            for column in table.columns
        ]
        header = [re.sub(r"__index_level_\d+__", "", name) for name in table.column_names]
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        message = f"the Parquet file is cut off or damaged ({error}): copy it again"
        raise BenchloomError(message) from None
    rows = [Row(line, list(cells)) for line, cells in enumerate(zip(*columns, strict=True), 1)]
    return Grid(header, 1, ",", rows, is_typed=True)


def _check_size(cells: int) -> None:
    if cells > limits.MAX_TABLE_CELLS:
        limit = f"the limit of {limits.MAX_TABLE_CELLS:,}"
        raise BenchloomError(f"the table has {cells:,} cells, over {limit}: split it")
