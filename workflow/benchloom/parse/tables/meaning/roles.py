"""What each column of a table is for: by `columns:`, else by its heading and its cells."""

import re
from collections import Counter
from itertools import permutations

from benchloom.model import metrics
from benchloom.model.settings.study_yaml import Column
from benchloom.parse.reading import UNREAD, Note, Reading
from benchloom.parse.tables.finding.grid import Grid
from benchloom.parse.tables.meaning.apart import doubt_days, doubt_settings, keep_apart
from benchloom.parse.tables.meaning.arithmetic import are_alike, find_ratios, is_derived
from benchloom.parse.tables.meaning.checks import is_check, is_check_by_marks, marks_failures
from benchloom.parse.tables.meaning.columns import KEYS, TableColumn, table_columns, with_role
from benchloom.parse.tables.meaning.matrix import lend_quantity, take_sweep
from benchloom.parse.tables.meaning.metrics import describe_metric, settle_metrics
from benchloom.parse.tables.meaning.row_metrics import take_row_metrics
from benchloom.parse.tables.meaning.sides import take_sides
from benchloom.parse.text.numbers import is_number
from benchloom.parse.words import cells, headings, names
from benchloom.parse.words.headings import QUANTITY_WORDS, snake_case
from benchloom.parse.words.names import (
    COMPARED,
    METADATA,
    PARAM_NAME,
    ROLE_BY_NAME,
    SIDES,
    SUBJECTS,
)

_HOLDS_TEXT = "it holds text"
_DURATIONS = frozenset(["duration", "elapsed", "runtime", "wall"])
_EXTREMES = ("best", "fastest")
_COUNTED = re.compile(
    r"(?i)(?:run|trial|iter\w*|rep\w*|sample)?[ _#-]*\d+|warm.?up|mean|avg|std\w*|median"
)
_COUNTER = re.compile(
    r"frame|epoch|(?!num_|n_|max_)\w+_(?:iter|rep|repeat|trial)"
    r"|\w*(?:trial|run|rep\w*)_(?:index|idx|no)"
)
_COUNTS_OUTCOMES = frozenset(["failed", "failures", "errors", "successful", "completed"])
_WORDED_RESULT = re.compile(r"~?\d|[\w ]+[:=] *\d")
# A truth, a version or a checksum.
_NO_NAME = re.compile(r"(?i)true|false|v?\d+\.\d+\.\d\S*|0x\w+")
_CARD = re.compile(r"(?i)(?:(?:cuda|gpu|hip|xpu)[: ]?)?\d\d?")
# A figure with decimals that is no version, size or part of a name.
_FIGURE = re.compile(r"(?<![\w.-])[+-]?\d+\.\d+(?![\d.]|[BbMKk]\b)|\d ?(?:%|[nuµm]s\b)|\d[x×] ")


def assign_roles(grid: Grid, listed: tuple[Column, ...], reading: Reading) -> list[TableColumn]:
    columns = table_columns(grid, listed)
    for column in columns:
        column.take_as(*_stated_role(column))
    take_sweep(columns)
    take_row_metrics(columns, grid)
    _share_units(columns, grid)
    ratios = find_ratios(columns, grid)
    _take_by_place(columns)
    doubtful = keep_apart(columns, grid)
    quantity = lend_quantity(columns, grid)
    corner = grid.header[0] if " in " in grid.header[0] else ""  # `Name (time in us)`
    for column in with_role(columns, "metric"):
        describe_metric(column, f"{grid.caption}\n{corner}".strip())
    take_sides(columns, ratios, grid, listed, reading, quantity)
    for column in with_role(columns, "metric") if with_role(columns, "describing") else ():
        if not (column.is_of_rows or column.is_measure):
            column.take_as(UNREAD, "the rows name the metrics of other columns")
    _ignore_remarks(columns, grid)
    _choose_subject(columns, grid)
    # Sides in one row share its settings, whatever those are.
    has_sides = any(column.variant for column in columns)
    doubt_settings(
        {c: role for c, role in doubtful.items() if c.digits > 3 or not has_sides},
        grid.line,
        reading,
    )
    for column in with_role(columns, "date"):
        doubt_days(column, columns, grid, reading)
    settle_metrics(columns, listed, grid.line, reading)
    # `Batch Size` in one file must match `batch_size` in another, but `B` is not `b`.
    counts = Counter(snake_case(column.name) for column in columns)
    for column in with_role(columns, "param", "variant"):
        name = snake_case(column.name) or f"column_{column.index + 1}"
        if counts[name] < 2 and not column.given:
            column.name = name
    for column in columns:
        role = f"metric {column.metric.name}" if column.role == "metric" else column.role
        role += f" of side {column.variant}" if column.variant else ""
        is_unread = column.role == UNREAD and not column.numbers
        if is_unread and all(map(_WORDED_RESULT.match, column.filled)):
            remedies = {"if it holds none": {"columns": [column.entry(role="ignore")]}}
            message = f"{column.text!r} seems to hold results, but is not read"
            reading.guess(grid.line, message, remedies)
        left = len(grid.rows) if column.role == UNREAD else 0
        reading.notes.append(Note(grid.line, column.text, role, column.rule, True, left))
    return columns


def _stated_role(column: TableColumn) -> tuple[str, str]:
    """The role that `columns:` or the heading gives, if either does, and the rule."""
    given, listed = column.given, "`columns:` or --column says so"
    if column.pattern:
        return "pattern", listed
    has_units = column.heading.unit or any(found.unit for found in column.numbers)
    if given and given.role == "variant" and (column.is_declared or has_units):
        column.variant = given.name
        return "metric", listed
    if given and given.role and given.role != "metric":
        return given.role, listed
    if is_check(column):
        column.metric = metrics.ACCURACY
        return "check", "its heading or its words are those of a check"
    if marks_failures(column):
        return "failure", "its heading names a failure"
    if column.is_declared or (given and given.role):
        return "metric", listed
    return _role_by_heading(column)


def _role_by_heading(column: TableColumn) -> tuple[str, str]:
    key, heading = snake_case(column.name), column.heading
    role = ROLE_BY_NAME.get(key) or ROLE_BY_NAME.get(heading.name, "")
    if _COUNTER.fullmatch(key) and {"1", "2"} <= set(column.filled):
        return "repeat", "it counts repeats"
    if "." in column.text and names.SET_UP.match(column.text) and column.digits < 6:
        return "param", "it stands in an object of settings"
    stamps = (cells.is_epoch(cell, in_ms=key == "time_ms") for cell in column.filled)
    if key in ("time", "time_ms", "start_time", "end_time") and all(stamps):
        return "date", "it holds the time since 1970"
    if METADATA.fullmatch(key) and not heading.unit and not any(q.unit for q in column.numbers):
        return "param", "its heading names a build"
    is_size = role == "param" and heading.unit and heading.unit.base == "B" and column.digits < 3
    if heading.unit and column.numbers and not is_size:
        return ("date", "a time stamp") if heading.name == "timestamp" else ("metric", "its unit")
    units = (
        set(map(cells.unit_of, column.filled)) if role in ("", "param") and column.numbers else ()
    )
    if any(own.endswith("s") for own in units) and (
        column.digits > 2 or not role or key in COMPARED
    ):
        return "metric", "its cells are times or rates"
    if "B" in units and column.digits > 2 and role:
        return "metric", "its sizes have more digits than people give a setting"
    if role == "device" and len(column.filled) == 1 and _CARD.fullmatch(column.filled[0]):
        return "ignore", "which card was free says nothing of the work"
    if role == "ignore" and column.numbers and column.has_fractions and key in _EXTREMES:
        return "metric", "its heading names a measure"
    if role in ("device", "detail", "status", "repeat") and column.numbers:
        # `error` and `gpu` can be measured; a device's number or an exit code is a setting.
        role = "" if column.has_fractions else role if role in ("repeat", "status") else "param"
        return role, "its heading, above whole numbers"
    if role == "repeat" and not all(_COUNTED.fullmatch(cell) for cell in column.filled):
        return "", ""  # an `index` may be a kind of index
    if role in ("", "ignore") and column.filled and all(map(cells.is_moment, column.filled)):
        is_duration = heading.words & _DURATIONS and column.numbers
        return ("metric", "it holds durations") if is_duration else ("date", "it holds dates")
    if role or not column.filled:
        return (role, "its heading") if role else ("ignore", "it is empty")
    if names.TALLY.fullmatch(key) and not column.given:
        return "ignore", "it only counts how often a case was measured"
    if not key and column.numbers and not column.has_fractions:
        return "repeat", "whole numbers under no heading"
    if PARAM_NAME.fullmatch(key) and not (
        column.given
        or headings.is_measured(heading)
        or (
            column.digits > 2 and (len(key.strip("nmk")) == len(key) == 1 or column.numbers[0].unit)
        )
        or names.is_ratio(heading)
        or heading.words & headings.STATISTICS - {"min", "max"}
    ):
        return "param", "its heading is usual for a setting"
    if (column.is_measure and column.numbers) or (
        heading.unit and any(map(cells.is_value, column.filled))
    ):
        return "metric", "its heading names a measure"
    return "", ""


def _share_units(columns: list[TableColumn], grid: Grid) -> None:
    """Give a column its neighbour's unit, as in `before (ms) | after`."""
    free = [c for c in with_role(columns, "metric", "") if c.numbers and not c.given]
    free = [column for column in free if not is_derived(column, frozenset())]
    for own, other in permutations(free[:20], 2):
        has_unit = own.heading.unit or own.heading.unknown_unit or own.numbers[0].unit
        if has_unit or not (unit := other.heading.unit or other.unit_in_cells):
            continue
        label, others = own.heading.words, other.heading.words
        are_sides = len(label & SIDES) == 1 and others & SIDES and label - SIDES == others - SIDES
        is_beside = abs(own.index - other.index) == 1
        are_labels = is_beside and not (label | others) & (QUANTITY_WORDS | names.RATIOS)
        are_statistics = label <= headings.STATISTICS and others & headings.STATISTICS
        may_share = (are_labels or are_statistics) and other.heading.unit and not grid.is_typed
        if are_sides or (may_share and are_alike(own, other, grid)):
            own.heading = own.heading._replace(unit=unit)
            own.take_as("metric", "it shares the unit of the column beside it")


def _take_by_place(columns: list[TableColumn]) -> None:
    """Decide the remaining roles by place: settings stand to the left of the results."""
    undecided = with_role(columns, "")
    numeric = [column for column in undecided if column.numbers]
    sure = [c for c in columns if c.role == "metric" or c.name.lower() == "value"]
    likely = [c for c in numeric if c.heading.words & (SIDES | {"peak"}) or c.has_fractions]
    first = min((column.index for column in sure + likely or numeric[-1:]), default=0)
    for column in undecided:
        is_result = column.given or column.heading.words & _COUNTS_OUTCOMES or column.index >= first
        is_ratio = column.index and names.is_ratio(column.heading)
        is_placed = 0 < first < column.index or column.heading.words & headings.MEASURES
        may_be_result = is_placed or all(cells.figures_in(c) or c[0] == "[" for c in column.filled)
        is_measured = headings.is_measured(column.heading)
        is_free = not (column.given or column.heading.name in SUBJECTS)
        is_side = column.heading.words & SIDES
        told = [_FIGURE.search(cell) or cell.count(" ") > 4 for cell in column.filled]
        if column.numbers and is_result and (is_free or column.given):
            column.take_as("metric", "numbers with decimals, or to the right of such")
        elif column.numbers:
            column.take_as("param", "whole numbers to the left of the results")
        elif all(map(cells.is_gap, column.filled)) and (is_result or is_measured or is_side):
            column.take_as("metric", "it holds only words for missing values")
        elif is_free and column.index > first and is_check_by_marks(column):
            column.metric = metrics.ACCURACY
            column.take_as("check", "it marks results as passed or failed")
        elif is_free and (is_ratio or all(map(cells.is_verdict, column.filled))):
            column.take_as("ratio", "it judges other columns, which benchloom does itself")
        elif is_free and may_be_result and sum(map(bool, told)) * 2 > len(told):
            column.take_as(UNREAD, "results in words: a measured value is never part of a name")
        else:
            column.take_as("param", _HOLDS_TEXT)


def _ignore_remarks(columns: list[TableColumn], grid: Grid) -> None:
    """Ignore the words after a pasted table's results, unless they tell rows apart."""
    last = max((column.index for column in with_role(columns, "metric")), default=len(columns))
    keys = [column.index for column in with_role(columns, *KEYS) if column.index < last]
    is_pasted = grid.separator in "| " and not grid.is_typed
    for column in with_role(columns[last:], "param") if keys and is_pasted else ():
        is_free = column.rule == _HOLDS_TEXT and column.heading.name not in SUBJECTS
        if is_free and grid.count_cases([*keys, column.index]) == grid.count_cases(keys):
            column.take_as("ignore", "a remark after the results")


def _choose_subject(columns: list[TableColumn], grid: Grid) -> None:
    groups = [name for column in columns if column.pattern for name in column.pattern.groupindex]
    if with_role(columns, "subject") or "subject" in groups:
        return
    free = {
        snake_case(column.name).removesuffix("_name"): column
        for column in with_role(columns, "param")
        if not column.has_role_given
    }
    named = [free[name] for name in SUBJECTS if name in free]
    worded = [
        column
        for name, column in free.items()
        if not (name in ROLE_BY_NAME or PARAM_NAME.fullmatch(name) or METADATA.fullmatch(name))
        and name.rpartition("_")[2] not in COMPARED
        and not column.numbers
        and (
            (column.index == 0 and not grid.is_typed)
            or all(row.cells[column.index] for row in grid.rows if not row.damage)
        )
        and not all(is_number(cell) or _NO_NAME.fullmatch(cell) for cell in column.filled)
    ]
    for column in (named or worded)[:1]:
        column.blank = grid.base.subject if grid.is_typed else ""
        column.take_as("subject", "its heading" if named else "the first column of names")
