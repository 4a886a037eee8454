"""Keeping cases apart: a column that could be a setting, and tells rows apart, is a param."""

from itertools import pairwise

from benchloom.model.rows import KEPT_APART
from benchloom.parse.reading import UNREAD, Reading
from benchloom.parse.tables.finding.grid import Grid
from benchloom.parse.tables.meaning.arithmetic import are_alike, is_derived
from benchloom.parse.tables.meaning.columns import KEYS, TableColumn, with_role
from benchloom.parse.words import cells
from benchloom.parse.words.headings import (
    MEASURES,
    STATISTICS,
    TIME_WORDS,
    snake_case,
    without_new_tokens,
    words,
)
from benchloom.parse.words.names import CHOSEN, ROW_NUMBERS, SIDES, TALLY, is_setting

_OUTCOMES = words(
    """value score err error mse rmse ppl loss peak allocated reserved used failed completed
    successful"""
)
_MEASURED = MEASURES | STATISTICS | SIDES | _OUTCOMES | words("this parent previous prev current")
_MANY = 64
_NO_SETTINGS = words("timestamp pid uuid job_id range extra winner best fastest verdict")


def keep_apart(columns: list[TableColumn], grid: Grid) -> dict[TableColumn, str]:
    """Make such columns params, or the rows of a sweep would pass for samples of one case.

    Returns the doubtful ones among them, each with the role that it had.
    """
    for column in with_role(columns, "repeat"):
        if column.numbers and not _counts(column):
            column.take_as("param", "its numbers do not count up, as those of repeats would")
    keys = [
        column.index
        for column in with_role(columns, *KEYS)
        if not (column.role == "repeat" and snake_case(column.name) in ROW_NUMBERS)
    ]
    results = with_role(columns, "metric")
    first = min((c.index for c in results if not _could_be_setting(c)), default=-1)
    speed = min((c.index for c in results if c.numbers and _is_speed(c)), default=-1)
    doubtful = {}
    # Where no heading tells, several columns with as many digits as a clock gives are results.
    precise = [column for column in results if column.digits > 8 and first < 0]
    # Where nothing is plainly measured, the last of the numbers is.
    for column in (c for c in columns if first >= 0 or [c] != results[-1:]):
        is_measured = column in precise and precise[2:]
        if is_measured or not _could_be_setting(column, before_speed=column.index < speed):
            continue
        is_left = column.role == "metric" and column.index < first and not _is_speed(column)
        is_left = is_left and column.digits <= 3 and column.numbers[0].unit != "%"
        if is_left and not (columns[first].is_measure or columns[first].is_of_rows):
            # It may be one of several results that no heading names as such.
            is_left = not are_alike(column, columns[first], grid)
        if is_left or grid.count_cases([*keys, column.index]) > grid.count_cases(keys):
            if not (is_left and all(own.number.isdigit() for own in column.numbers)):
                doubtful[column] = "metric" if column.role == "metric" else "ignore"
            where = "stands to the left of the results" if is_left else "tells rows apart"
            column.take_as("param", f"it could be a setting, and {where}")
            keys.append(column.index)
    counting = [column for column in with_role(columns, "param") if _counts_rows(column)]
    return dict.fromkeys([*counting, *_splitting_trials(columns, grid)], "ignore") | doubtful


def _counts_rows(column: TableColumn) -> bool:
    """Whether it numbers so many rows one by one that they are more likely samples than a sweep."""
    numbers = [int(cell) for cell in column.filled if cell.isdecimal()]
    is_each = numbers[_MANY:] and numbers == list(
        range(numbers[0], numbers[0] + len(column.filled))
    )
    name = snake_case(column.text)
    is_named = column.given or (is_setting(name) and name != "i" and not name.endswith("_id"))
    return bool(is_each and not is_named)


def _splitting_trials(columns: list[TableColumn], grid: Grid) -> list[TableColumn]:
    """The params after a count of trials that change from trial to trial, as outcomes do."""
    counters = [
        c for c in with_role(columns, "repeat", "run") if snake_case(c.name) not in ROW_NUMBERS
    ]
    if not counters or len(counters[0].filled) == len(grid.rows):
        return []
    keys = [column.index for column in with_role(columns[: counters[0].index], *KEYS)]
    if grid.count_cases([*keys, counters[0].index]) < grid.count_cases([*range(len(columns))]):
        return []
    later = [c for c in with_role(columns[counters[0].index :], "param") if not c.given]
    return [c for c in later if grid.count_cases([*keys, c.index]) > grid.count_cases(keys)]


def doubt_settings(doubtful: dict[TableColumn, str], line: int, reading: Reading) -> None:
    """Doubt that these columns are settings. Each comes with the role that it has otherwise."""
    if doubtful:
        remedies = {
            "if so": {"columns": [c.entry(snake_case(c.text), role=c.role) for c in doubtful]},
            "if not": {"columns": [column.entry(role=role) for column, role in doubtful.items()]},
        }
        said = ", ".join(repr(column.text) for column in doubtful)
        said += " are taken as settings" if len(doubtful) > 1 else " is taken as a setting"
        reading.guess(line, f"{said}, which keeps rows apart", remedies, KEPT_APART)


def doubt_days(
    dates: TableColumn, columns: list[TableColumn], grid: Grid, reading: Reading
) -> None:
    keys = [column.index for column in with_role(columns, *KEYS) if column.role != "repeat"]
    days: dict[tuple[str, ...], str] = {}
    for row in (row for row in grid.rows if not row.damage):
        day = cells.day_of(row.cells[dates.index])
        if day and days.setdefault(tuple(row.cells[index] for index in keys), day) != day:
            remedies = {
                f"if each day is a {role}": {"columns": [dates.entry(dates.name, role=role)]}
                for role in ("run", "variant")
            }
            message = "rows of different days count as samples of one run"
            reading.guess(row.line, message, remedies, kind="")


def _counts(column: TableColumn) -> bool:
    """Whether its lowest numbers are evenly spaced, as `1, 2, 3` and `10, 20, 30` are."""
    lowest = sorted({int(own.number) for own in column.numbers if own.number.isdigit()})[:4]
    steps = [later - earlier for earlier, later in pairwise(lowest)]
    # A log may also show its very first step, and a table may have lost a row.
    is_pair = len(steps) == 1 and lowest[0] in (0, 1, steps[0])
    return not steps or 1 in steps or len(set(steps)) < len(steps) or is_pair


def _is_speed(column: TableColumn) -> bool:
    unit = column.heading.unit
    return (unit.base if unit else cells.unit_of("".join(column.filled[:1]))).endswith("s")


def _could_be_setting(column: TableColumn, *, before_speed: bool = False) -> bool:
    name = snake_case(column.text)
    is_decided = column.given or column.rivals or column.keys or column.is_of_rows
    if is_decided or column.role not in ("metric", "ignore", UNREAD):
        return False
    if column.role != "metric":
        return name not in _NO_SETTINGS and not (TALLY.fullmatch(name) and not before_speed)
    named, unit = set(without_new_tokens(name).split("_")), column.heading.unit
    is_measure = named <= _MEASURED or named & TIME_WORDS or _is_speed(column)
    if before_speed and column.digits <= 3 and not is_measure:
        # `mem_fraction` and `max_tokens` only have a measure's word in their names.
        named &= SIDES | _OUTCOMES
    elif len(named) > 1 and not (unit or column.has_fractions):
        named -= {"min", "max"}
    if named & _MEASURED or (unit and not unit.base) or is_derived(column, frozenset()):
        return False
    return bool(column.numbers) and (not _is_speed(column) or bool(named & CHOSEN))
