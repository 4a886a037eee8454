"""Triton's `perf_report`: the CSV that it saves, or the tables that it prints."""

import re
from collections.abc import Iterator
from dataclasses import replace

from benchloom.model.errors import BenchloomError
from benchloom.model.labels.params import encode_params
from benchloom.model.metrics import Metric
from benchloom.model.rows import Case
from benchloom.model.settings.baseline import BASELINE_WORDS
from benchloom.model.units import parse_unit
from benchloom.parse.format import CATCH_ALL_ORDER, Format
from benchloom.parse.reading import Reading, refusal
from benchloom.parse.tables.finding.grid import Grid, Row
from benchloom.parse.tables.finding.scan import first_grid, headed_grids
from benchloom.parse.text.document import Document
from benchloom.parse.text.numbers import decimal_mark, is_number, parse_number
from benchloom.parse.words.cells import is_gap
from benchloom.parse.words.figures import quantity_in
from benchloom.parse.words.headings import Heading, direction, is_measured, parse_heading
from benchloom.parse.words.names import ROLE_BY_NAME, is_ratio

# Where the title was not copied, the sizes show whose table it is: Triton makes floats of them.
_PRINTED = re.compile(
    r"^(?:[ \t]*(\S.*):[ \t]*\n\s*|[ \t]*)(\S.*)\n\s*0[ \t]+(?(1)[\d(]|(?:\d+\.0 |\(\d+, ))",
    re.MULTILINE,
)
_FIRST_ROW = re.compile(r"\n[ \t]*0[ \t]+\(?\d")
# A size may be a tuple.
_CELL = re.compile(r"\([^()]*\)|\S+")
_MAY_BE_SAVED = re.compile(r'^[ |"]*\d+[.,]0(?:00000)?\b|triton.{0,999}\n\W*\d', re.I | re.M)
_WHOLE = re.compile(r"\d+([.,]0+)?|True|False")
_RUN_WORDS = BASELINE_WORDS | {"after", "new", "candidate", "run"}
_UNTITLED = "perf_report"


def recognise(document: Document) -> bool:
    if any(column.name != "value" for column in document.options.columns):
        return False
    if any(_has_lines(grid) for grid in _printed(document)):
        return True
    first = first_grid(document) if _MAY_BE_SAVED.search(document.text) else None
    return bool(first and _is_report(first)) and all(map(_is_report, headed_grids(document)))


def _is_report(grid: Grid) -> bool:
    grid = _less_remarks(grid)
    return _has_lines(grid) and _is_saved(grid)


def _less_remarks(grid: Grid) -> Grid:
    """The grid without the notes and speed-ups that people add to a saved table."""
    headings = map(parse_heading, grid.header)
    kept = [
        i
        for i, h in enumerate(headings)
        if ROLE_BY_NAME.get(h.name) != "ignore" and not is_ratio(h)
    ]
    rows = [r if r.damage else r._replace(cells=[r.cells[i] for i in kept]) for r in grid.rows]
    return replace(grid, header=[grid.header[index] for index in kept], rows=rows)


def read(document: Document, reading: Reading) -> None:
    grids = list(_printed(document))
    if not grids:
        grids = list(map(_less_remarks, headed_grids(document)))
        for grid in grids:
            grid.title = _plot_name(document.name)
    reading.facts.compared_param = "line"
    for grid in grids:
        try:
            _read_grid(grid, document, reading)
        except BenchloomError as error:
            reading.problems.append(refusal(error))


def _plot_name(file_name: str) -> str:
    """The file's stem, less what names a variant or a run: that would keep cases from matching."""
    stem = re.sub(r"(?i)[-_]?run[-_]?\d+$", "", file_name.rpartition("/")[2].rsplit(".", 1)[0])
    words = re.findall(r"[-_ ]*[^-_ ]+", stem)
    name = "".join(word for word in words if word.strip("-_ ").lower() not in _RUN_WORDS)
    return name.strip("-_ ") if re.search(r"[^\W\d_]{2}", name) else _UNTITLED


def _printed(document: Document) -> Iterator[Grid]:
    position, index = 0, 0
    for found in _PRINTED.finditer(document.text) if _FIRST_ROW.search(document.text) else ():
        index += document.text.count("\n", position, found.start(2))
        position = found.start(2)
        rows = []
        for at in range(index + 1, len(document.lines)):
            cells = _CELL.findall(document.lines[at])
            if cells and not (len(cells) > 1 and cells[0].isdigit()) and cells[0].strip("."):
                break
            if cells:
                rows.append(Row(document.first_line + at, cells[1:]))
        if rows:
            first_row = document.lines[rows[0].line - document.first_line]
            header = _headings(document.lines[index], first_row)
            rows = [_checked(row, len(header), document.lines[index], document) for row in rows]
            title = found[1] or _UNTITLED
            yield _less_remarks(Grid(header, document.first_line + index, " ", rows, title))


def _headings(header: str, first_row: str) -> list[str]:
    """Split a header into its names, which hold spaces and stand right-aligned over their cells."""
    edges = [cell.end() for cell in _CELL.finditer(first_row)]
    for headings in (
        re.split(r"\s{2,}|\t", header.strip()),
        re.split(r"\s+(?![(\[])", header.strip()),
    ):
        if len(headings) == len(edges) - 1:
            return headings
    if all(
        header[edge - 1 : edge].strip() and not header[edge : edge + 1].strip()
        for edge in edges[1:]
    ):
        starts = [0, *edges[1:-1]]
        return [header[start:end].strip() for start, end in zip(starts, edges[1:], strict=True)]
    return re.split(r"\s{2,}|\t", header.strip())


def _checked(row: Row, width: int, header: str, document: Document) -> Row:
    if row.cells and not "".join(row.cells).strip("."):
        return row._replace(damage="pandas left rows out here: use the CSV that save_path writes")
    if len(row.cells) != width:
        return row._replace(damage=document.ragged(row.line, len(row.cells), width))
    # pandas pads each line to one length, unless a paste has lost the padding.
    is_short = "  " in header and len(document.lines[-1]) < len(header.rstrip())
    if is_short and document.is_unended(row.line):
        return row._replace(damage="the row stops short of its header: the file is cut off")
    return row


def _label(header: list[str]) -> str | None:
    """The axis label, which newer versions put in brackets after every line's name."""
    found = re.search(r" \(((?:[^()]|\([^()]*\))*)\)$", header[-1])
    start = next((i for i, heading in enumerate(header) if i and heading.endswith(")")), 0)
    is_shared = found and start and all(name.endswith(found[0]) for name in header[start:])
    if not (found and is_shared):
        return None
    # Brackets on the last name alone are more likely a part of it, as in `Torch (native)`.
    return (
        found[1]
        if header[start + 1 :] or start == 1 or is_measured(parse_heading(found[1]))
        else None
    )


def _x_count(grid: Grid) -> int:
    """How many columns are sizes: those before the first label, else the whole numbers."""
    if _label(grid.header) is not None:
        return next(i for i, heading in enumerate(grid.header) if i and heading.endswith(")"))
    sound = [row.cells for row in grid.rows if not row.damage]
    for index in range(1, len(grid.header) - 1):
        cells = [row[index] for row in sound]
        is_text = any(cell and not is_number(cell) and not is_gap(cell) for cell in cells[:1])
        is_zero = not any(cell.strip("0.,") for cell in cells)
        if not is_text and (is_zero or not all(map(_WHOLE.fullmatch, cells))):
            return index
    return len(grid.header) - 1


def _has_lines(grid: Grid) -> bool:
    """Whether the columns are named after implementations, and not after what was measured."""
    label = _label(grid.header) if grid.header else None
    names = [name.removesuffix(f" ({label})") for name in grid.header]
    return (
        len(names) > 1 and all(names) and not any(is_measured(parse_heading(n)) for n in names[1:])
    )


def _is_saved(grid: Grid) -> bool:
    """Whether a CSV looks as `perf_report` saves one.

    Only a heading that names Triton marks it, or else that every number, sizes too, has the same
    decimals.
    """
    rows = [row.cells for row in grid.rows if not row.damage][:20]
    if not rows or not all(is_number(row[0]) for row in rows):
        return False
    if any("triton" in heading.lower() for heading in grid.header[1:]):
        return True
    return any(
        all(re.fullmatch(rf"\d+[.,]0{{{places}}}", row[0]) for row in rows)
        and all(re.fullmatch(rf"(-?\d+[.,]\d{{{places}}})?", cell) for cell in rows[0])
        for places in (1, 6)
    )


def _metric(grid: Grid, document: Document, reading: Reading) -> tuple[Metric, float, str]:
    """The metric, its factor, and what to strip from each line's name."""
    given = next((column for column in document.options.columns if column.name == "value"), None)
    label = _label(grid.header)
    heading = parse_heading(label or "")
    stated = heading.unit or parse_heading(quantity_in(f"{grid.title}\n{document.caption}")).unit
    unit = parse_unit(given.unit) if given and given.unit is not None else stated
    base = unit.base if unit else ""
    name = parse_heading(f"({base})").name if base in ("s", "B/s", "FLOP/s", "1/s") else "value"
    better = (given and given.better) or direction(Heading(heading.name), base) or "none"
    if not unit and not given:
        said = f"the unit {label!r} is unknown" if label else "the report names no unit"
        remedies = {
            f"if it is {usual}": {"columns": [{"name": "value", "unit": usual}]}
            for usual in ("ms", "GB/s", "TFLOPS")
        }
        reading.guess(grid.line, f"{said}, so its values are kept as written", remedies, kind="")
    is_label = heading.unit or is_measured(heading) or label == ""
    return Metric(name, base, better), unit.factor if unit else 1, f" ({label})" if is_label else ""


def _read_grid(grid: Grid, document: Document, reading: Reading) -> None:
    if "..." in grid.header or grid.header[-1] == "\\":
        message = "pandas folded this table's columns: use the CSV that save_path writes"
        raise BenchloomError(message, grid.line)
    if len(set(grid.header)) < len(grid.header):
        raise BenchloomError("the header names a column twice", grid.line)
    count = _x_count(grid)
    metric, factor, suffix = _metric(grid, document, reading)
    numeric = ((row.line, cell) for row in grid.rows for cell in row.cells)
    decimal = decimal_mark(numeric, grid.separator, document.options.decimal)
    for line, cells, damage in grid.rows:
        if damage:
            reading.error(line, damage)
            continue
        numbers = [parse_number(cell, decimal) for cell in cells]
        columns = list(zip(grid.header, cells, numbers, strict=True))
        sizes = {name: cell if number is None else number for name, cell, number in columns[:count]}
        for name, cell, number in columns[count:]:
            params = encode_params(sizes | {"line": name.removesuffix(suffix)})
            case = Case(grid.title, "benchmark", "", params, "", "triton")
            if number is not None:
                reading.add(case, metric, number * factor, line)
            elif not cell and document.is_unended(line) and name == grid.header[-1]:
                reading.error(line, "the last cell is empty (is the file cut off?)")
            elif not cell or is_gap(cell):
                reading.fail(case, metric, f"the benchmark returned {cell or 'NaN'}", line)
            else:
                reading.error(line, f"{name} is {cell!r}, which is not a number")


FORMAT = Format(
    "triton-perf-report", "Triton perf_report, saved or printed", recognise, read, CATCH_ALL_ORDER
)
