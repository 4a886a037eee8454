"""Columns that say whether a row's work went well."""

import re

from benchloom.parse.tables.meaning.columns import TableColumn
from benchloom.parse.words.headings import is_measured, snake_case, words
from benchloom.parse.words.names import CHECKS, RATIOS, ROLE_BY_NAME, SUBJECTS

# These are checks only where their cells say so: a `pass` may be forward or backward.
_PERHAPS_CHECKS = words("pass result success valid verified allclose")
_RESULT = re.compile("(?i)(pass|fail)(ed)?|ok|skip(ped)?|error|true|false|yes|no|n/a")
# Under any heading, these words are a check's.
_CHECKED = re.compile(
    r"(?i)\W*((pass|fail)(ed)?|(in)?correct|(mis)?match|wrong( \w+)?|not[ _]\w+ed)\W*"
)
_MARK = re.compile(r"(?i)[✅❌✓✔✗✘]|(?:ok|pass(?:ed)?|fail(?:ed)?|error|success)\b")
_FLAGS = words("oom out_of_memory failed crashed timed_out")
_EXIT_CODES = words("exit_code exit_codes exit_status return_code returncode")
_BITS = words("0 1")
_TRUTHS = words("true false yes no")


def is_check(column: TableColumn) -> bool:
    """Whether the column is a check of the output."""
    name = snake_case(column.name)
    is_free = not (column.given or name in ROLE_BY_NAME or name in SUBJECTS or name == "value")
    if is_free and column.filled and all(map(_CHECKED.fullmatch, column.filled)):
        return not is_measured(column.heading) or name in CHECKS
    if name in _PERHAPS_CHECKS and column.filled and not column.given:
        is_flag = name not in ("pass", "result") and set(column.filled) <= _BITS
        return is_flag or all(map(_RESULT.fullmatch, column.filled))
    if is_free and name.endswith(("_correct", "_passed")) and column.filled:
        return all(map(_RESULT.fullmatch, column.filled))
    # An `accuracy` of 1 may be 100%.
    is_flag = set(column.filled) <= _BITS and bool(column.given or name != "accuracy")
    return name in CHECKS and (is_flag or not column.numbers)


def is_check_by_marks(column: TableColumn) -> bool:
    """Whether it holds `✅`, `OK` or `FAILED (…)`. Left of the results, such marks are settings."""
    is_judging = column.heading.words & (RATIOS | {"better", "improved", "win", "best"})
    marks = list(filter(_MARK.match, column.filled))
    return not is_judging and len(marks) * 2 > len(column.filled)


def marks_failures(column: TableColumn) -> bool:
    name, said = snake_case(column.name), {cell.lower() for cell in column.filled}
    # A `failed` of 0 or 1 may be a count.
    is_flag = name in _FLAGS and said <= (_TRUTHS if name == "failed" else _TRUTHS | _BITS)
    return name in _EXIT_CODES or (is_flag and not column.given)
