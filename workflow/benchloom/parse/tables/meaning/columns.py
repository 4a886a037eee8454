"""A table's columns, each with what is known of it and the role that it is given."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from benchloom.model import metrics
from benchloom.model.metrics import Metric
from benchloom.model.settings.study_yaml import Column
from benchloom.model.units import Unit
from benchloom.parse.tables.finding.grid import Grid
from benchloom.parse.words import cells
from benchloom.parse.words.headings import (
    STATISTICS,
    Heading,
    describes,
    is_measured,
    parse_heading,
    unit_in,
)
from benchloom.parse.words.names import SIDES, ordinal

# The roles of the columns that say what a row is.
KEYS = ("subject", "param", "variant", "phase", "device", "run", "repeat", "pattern", "describing")
_WHOLE = re.compile(r"\d+([.,]0+|([, ]\d{3})+)?")


@dataclass(eq=False)
class TableColumn:
    index: int
    text: str
    heading: Heading
    # Its first distinct cells that hold something.
    filled: list[str]
    # Its entry in `columns:`.
    given: Column | None = None
    # A role of `columns:`, or one that only a heading gives: check, status, date, ratio, unread.
    role: str = ""
    rule: str = ""
    # Of the param or the metric.
    name: str = ""
    metric: Metric = metrics.TIME
    # To base units. None where each cell must bring its own unit.
    factor: float | None = 1
    # For a column that holds one variant's values.
    variant: str = ""
    # For a column of variants' names: those that an earlier table spells otherwise.
    renamed: dict[str, str] = field(default_factory=dict)
    # The columns that a speed-up or a difference in the table compares it with.
    rivals: list["TableColumn"] = field(default_factory=list)
    # For a check that stands beside such columns: the variants that it is about.
    checked: tuple[str, ...] = ()
    # A unit that we do not know and that the whole column shares, such as `W`.
    unknown_unit: str = ""
    # The heading, less the setting that it gives and with the quantity that a title lends it.
    worded: str = ""
    # The params, or the run, that the heading gives to its cells' cases.
    keys: dict[str, str] = field(default_factory=dict)
    # Each row names the metric of this column's values, which may be a `statistic` of it.
    is_of_rows: bool = False
    statistic: str = ""
    # Failures stand in a column of their own, so a value of 0 or less is none.
    has_status: bool = False
    # What an empty cell stands for.
    blank: str = ""

    def take_as(self, role: str, rule: str) -> None:
        self.role, self.rule = role, rule

    def reword(self, text: str) -> None:
        self.worded, self.heading = text, parse_heading(text)

    def entry(self, name: str = "", **keys: str) -> dict[str, str]:
        """An entry of `columns:` for this column."""
        name = name or self.heading.name or "value"
        return {"name": name, **({"header": self.text} if name != self.text else {}), **keys}

    @cached_property
    def pattern(self) -> re.Pattern[str] | None:
        given = self.given
        if given and given.pattern and given.role != "ignore":
            return re.compile(given.pattern)
        return None

    @property
    def is_declared(self) -> bool:
        """Whether `columns:` says what only a measured column can have."""
        given = self.given
        return bool(given and (given.unit or given.better or given.exact is not None))

    @property
    def has_role_given(self) -> bool:
        return bool(self.given and self.given.role)

    @property
    def is_measure(self) -> bool:
        """Whether its heading says what was measured."""
        return is_measured(self.heading) or bool(self.heading.words & STATISTICS)

    @property
    def has_values(self) -> bool:
        return sum(map(cells.is_value, self.filled)) * 2 >= len(self.filled) > 0

    @cached_property
    def numbers(self) -> list[cells.Quantity]:
        """The column's numbers, if it is a column of numbers."""
        if self.is_declared or is_measured(self.heading):
            found = [cells.quantity(min(cells.samples(cell))) for cell in self.filled]
        else:
            # `7B`, `4090x2` and `[64, 64]` name things; `3 ms` is measured.
            found = list(map(cells.quantity, self.filled))
            is_size = "alloc" in self.heading.words or any(c.endswith(" B") for c in self.filled)
            found = [q for q in found if q and (q.unit != "B" or is_size)]
            found = [
                q for q in found if q and (not q.unit or unit_in(q.unit) or cells.is_scaled(q))
            ]
        numbers = list(filter(None, found))
        words = sum(not cells.is_gap(cell) for cell in self.filled)
        return numbers if len(numbers) * 2 >= words else []

    @property
    def unit_in_cells(self) -> Unit | None:
        """The unit that all its cells have, if they have the same."""
        written = {found.unit for found in self.numbers}
        return unit_in(*written) if len(written) == 1 else None

    @property
    def has_fractions(self) -> bool:
        """Whether its numbers have fractions or units, and so are no mere counts."""
        return any(found.unit or not _WHOLE.fullmatch(found.number) for found in self.numbers)

    @property
    def digits(self) -> float:
        """How many digits its fractions have on average. People give a setting few."""
        fractions = [own.number for own in self.numbers if not _WHOLE.fullmatch(own.number)]
        total = sum(len(own.replace(".", "").strip("0-")) for own in fractions)
        return total / max(len(self.numbers), 1)


def with_role(columns: list[TableColumn], *roles: str) -> list[TableColumn]:
    return [column for column in columns if column.role in roles]


def table_columns(grid: Grid, listed: tuple[Column, ...]) -> list[TableColumn]:
    columns = [
        TableColumn(index, text, parse_heading(text), grid.distinct(index), name=text, worded=text)
        for index, text in enumerate(_told_apart(grid.header))
    ]
    for entry in listed:
        if free := [c for c in columns if c.given is None and describes(entry, c.text)]:
            column = next((c for c in free if c.text == (entry.header or entry.name)), free[0])
            column.given, column.name = entry, entry.name
    return columns


def _told_apart(header: list[str]) -> list[str]:
    """Unique headings: one that recurs, such as `Noise`, takes the one before it, or its place."""
    befores = defaultdict(list)
    for before, text in pairwise(["", *header]):
        befores[text].append(before)
    seen, names = Counter[str](), []
    for before, text in pairwise(["", *header]):
        seen[text] += 1
        if not (text and befores[text][1:]):
            names.append(text)
        elif all(own and header.count(own) == 1 for own in befores[text]):
            dropped = SIDES if text.lower() in SIDES else ()
            own = [word for word in parse_heading(before).name.split("_") if word not in dropped]
            names.append(f"{'_'.join(own) or parse_heading(before).name} {text}")
        else:
            names.append(f"{ordinal(seen[text])} {text}")
    return names
