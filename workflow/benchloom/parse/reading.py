"""What a reader fills in as it goes through a document."""

import json
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from benchloom.model.errors import BenchloomError, Remedies
from benchloom.model.labels.params import decode_params, encode_params
from benchloom.model.metrics import Metric
from benchloom.model.rows import (
    GUESS,
    OFFERS,
    OK,
    READ_AS,
    ROW,
    Case,
    Facts,
    Outcome,
    Part,
    Problem,
    Severity,
)
from benchloom.model.settings.baseline import LISTED_FIRST

Key = TypeVar("Key", bound=Hashable)


def _code(codes: dict[Key, int], key: Key) -> int:
    return codes.setdefault(key, len(codes))


def _codes(keys: list[Key]) -> dict[Key, int]:
    return {key: code for code, key in enumerate(keys)}


_GAP = Outcome("skipped", "no row")
UNREAD = "unread"
# The kind of the error of a reader that knew a text and found none of its rows.
NO_ROWS = "no_rows"


class Note(NamedTuple):
    """The role that a column or a line was given, and the rule that decided it."""

    line: int
    # The column's heading, or the line's text.
    text: str
    role: str
    rule: str
    is_column: bool = False
    # How many numbers that look like results were left, where the role is UNREAD.
    numbers: int = 0


def problem(
    line: int | None,
    severity: Severity,
    message: str,
    kind: str = "",
    remedies: Remedies | None = None,
) -> Problem:
    """A problem of the file that is being read, whose name is filled in later."""
    encoded = json.dumps(remedies, ensure_ascii=False) if remedies else ""
    return Problem("", line, severity, message, kind, encoded)


def refusal(error: BenchloomError) -> Problem:
    return problem(error.line, "error", str(error), remedies=error.remedies)


class Reading:
    """The rows and problems of one document. A case's metric that is given again is a repeat."""

    def __init__(self) -> None:
        self.facts = Facts()
        self.problems: list[Problem] = []
        self.notes: list[Note] = []
        # A history has a Reading for each of its other revisions.
        self.others: list[Reading] = []
        # The variants of the first table that has any.
        self.sides: list[str] = []
        self._warned: set[str] = set()
        self._start: Part | None = None
        self._repeats: Counter[tuple[int, int]] = Counter()
        self._rows: list[tuple[int, int, int, int, int]] = []
        self._values: list[float] = []
        self._blocks: list[tuple[NDArray[np.void], NDArray[np.float64]]] = []

    @cached_property
    def _cases(self) -> dict[Case, int]:
        return _codes(self._start.cases if self._start else [])

    @cached_property
    def _metrics(self) -> dict[Metric, int]:
        return _codes(self._start.metrics if self._start else [])

    @cached_property
    def _outcomes(self) -> dict[Outcome, int]:
        return _codes(self._start.outcomes if self._start else [OK])

    @property
    def metrics(self) -> list[Metric]:
        return list(self._metrics)

    def names(self) -> Iterator[str]:
        """The names of its metrics, and of the params of its first cases."""
        yield from (metric.name for metric in self._metrics)
        yield from (
            name for case in islice(self._cases, 100) for name in decode_params(case.params)
        )

    def add(self, case: Case, metric: Metric, value: float, line: int) -> None:
        """Record a value in base units. One that is not a finite number is a failure."""
        if math.isnan(value):
            self.fail(case, metric, "the value is nan", line)
        else:
            self.record(case, metric, OK, line, value)

    def fail(self, case: Case, metric: Metric, detail: str, line: int) -> None:
        self.record(case, metric, Outcome("failed", detail), line)

    def skip(self, case: Case, metric: Metric, detail: str, line: int) -> None:
        self.record(case, metric, Outcome("skipped", detail), line)

    def record(
        self,
        case: Case,
        metric: Metric,
        outcome: Outcome,
        line: int,
        value: float = math.nan,
        repeat: int | None = None,
    ) -> None:
        """Record any row. Give `repeat` where a gap must not shift the repeats that follow it."""
        if math.isinf(value):
            outcome, value = Outcome("failed", f"the value is {value}"), math.nan
        key = _code(self._cases, case), _code(self._metrics, metric)
        if repeat is None:
            repeat = self._repeats[key]
        self._repeats[key] = repeat + 1
        self._rows.append((*key, _code(self._outcomes, outcome), repeat, line))
        self._values.append(value)

    def pass_over(self, case: Case, metric: Metric, line: int) -> None:
        """Count a repeat that gave no row, so that those after it keep their numbers."""
        self.record(case, metric, _GAP, line)

    def add_block(
        self,
        cases: Sequence[Case],
        metrics: Sequence[Metric],
        values: NDArray[np.float64],
        lines: Sequence[int],
    ) -> None:
        """Record finite values at once: a row for each new case, and a column for each metric."""
        known = self._cases
        block = np.zeros(values.shape, ROW)
        block["metric"] = [_code(self._metrics, metric) for metric in metrics]
        block["case"].T[:] = [known.setdefault(case, len(known)) for case in cases]
        block["line"].T[:] = lines
        self._blocks.append((block.ravel(), values.ravel()))

    def start_as(self, other: Part, values: NDArray[np.float64]) -> None:
        """Start from another part's rows with new values, which is quick for a long history."""
        self._start = other
        self._blocks.append((other.rows, values))

    def add_column(
        self,
        series: Sequence[tuple[Case, Metric]],
        which: NDArray[np.intp],
        values: NDArray[np.float64],
        lines: NDArray[np.int64],
        repeats: NDArray[np.int64] | None = None,
    ) -> None:
        """Record many values at once. `which` says to which of the `series` each belongs.

        Without `repeats`, all of the document's are numbered in the order of their lines.
        """
        block = np.zeros(len(values), ROW)
        block["case"] = np.array([_code(self._cases, case) for case, _ in series], "i4")[which]
        block["metric"] = np.array([_code(self._metrics, own) for _, own in series], "i4")[which]
        block["line"], block["repeat"] = lines, -1 if repeats is None else repeats
        self._blocks.append((block, values))

    def compare_subjects(self, subject: str, param: str) -> None:
        """Turn several subjects, such as timed commands, into a compared `param` of `subject`."""
        self.facts.noun = "command"
        if len({case.subject for case in self._cases}) > 1:
            self.facts.compared_param = param
            self.facts.details[LISTED_FIRST] = next(iter(self._cases)).subject
            self._cases = {
                case._replace(
                    subject=subject,
                    params=encode_params(decode_params(case.params) | {param: case.subject}),
                ): code
                for case, code in self._cases.items()
            }

    def keep_repeats_apart(self, param: str) -> None:
        """Make each repeat a case of its own, for a tool that gives every case only once."""
        cases = list(self._cases)
        for index, (case, metric, outcome, repeat, line) in enumerate(self._rows):
            if repeat:
                params = encode_params(decode_params(cases[case].params) | {param: repeat + 1})
                own = _code(self._cases, cases[case]._replace(params=params))
                self._rows[index] = own, metric, outcome, 0, line
                message = "nothing tells this result from an earlier one, so it is kept apart"
                self.warn_once(line, f"{message} by the param `{param}`")

    def error(self, line: int | None, message: str) -> None:
        """Report that something was lost, such as a damaged row or a cut-off end."""
        self.problems.append(problem(line, "error", message))

    def no_rows(self, line: int | None, message: str) -> None:
        """Report a header with no rows, an error that is dropped if another reader finds them."""
        self.problems.append(problem(line, "error", message, NO_ROWS))

    def warn(self, line: int | None, message: str) -> None:
        """Report something that the user should know, though nothing was lost."""
        self.problems.append(problem(line, "warning", message))

    def warn_once(self, line: int | None, message: str) -> None:
        """Warn, unless the same warning has been given for another row."""
        if message not in self._warned:
            self._warned.add(message)
            self.warn(line, message)

    def guess(self, line: int | None, message: str, remedies: Remedies, kind: str = GUESS) -> None:
        """Report a guess that could change a verdict. No gate passes until a remedy settles it."""
        if message not in self._warned:
            self._warned.add(message)
            self.problems.append(problem(line, "warning", message, kind, remedies))

    def leave(self, line: int, name: str) -> None:
        """Report numbers in a tool's output, under a name that its reader does not know."""
        message = f"{name!r} is not read: the reader does not know such a result"
        if message not in self._warned:
            self.notes.append(Note(line, name, UNREAD, "the reader does not know it", True))
        self.warn_once(line, message)

    def offer(self, when: str, settings: dict[str, object]) -> None:
        """Record a way to find sides, which a comparison shows if it has found none."""
        if isinstance(read_as := self.facts.details.get(READ_AS), dict):
            read_as.setdefault(OFFERS, {})[when] = settings

    def part(self, name: str, format_name: str) -> Part:
        blocks = self._blocks
        if self._start and len(blocks) == 1 and not self._rows:
            own = self._start
            lists = own.cases, own.metrics, own.outcomes
            return Part(name, format_name, self.facts, *lists, *blocks[0])
        if self._rows or not blocks:
            blocks = [*blocks, (np.array(self._rows, ROW), np.array(self._values, np.float64))]
        rows, values = blocks[0]
        if len(blocks) > 1:
            rows, values = map(np.concatenate, zip(*blocks, strict=True))
            order = np.argsort(rows["line"], kind="stable")
            rows, values = rows.take(order), values.take(order)
        if len(rows) and rows["repeat"].min() < 0:
            _number_repeats(rows)
        lists = list(self._cases), list(self._metrics), list(self._outcomes)
        part = Part(name, format_name, self.facts, *lists, rows, values)
        return _less_gaps(part) if _GAP in self._outcomes else part


def _number_repeats(rows: NDArray[np.void]) -> None:
    series = rows["case"].astype(np.int64) * (rows["metric"].max() + 1) + rows["metric"]
    order = np.argsort(series, kind="stable")
    series = series[order]
    rows["repeat"][order] = np.arange(len(rows)) - series.searchsorted(series)


def _less_gaps(part: Part) -> Part:
    """The part without the repeats that were passed over, and what only they had."""
    part = part.take(part.rows["outcome"] != part.outcomes.index(_GAP))
    for key, listed in (("case", part.cases), ("metric", part.metrics)):
        used, part.rows[key] = np.unique(part.rows[key], return_inverse=True)
        listed[:] = [listed[index] for index in used.tolist()]
    return part
