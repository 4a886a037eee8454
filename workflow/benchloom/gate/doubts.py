"""Doubts: the reasons for which a gate that has not tripped cannot pass either."""

from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from typing import Any, NamedTuple

import pandas as pd

from benchloom.model.columns import CASE
from benchloom.model.labels.params import describe_params
from benchloom.model.metrics import SCREENED
from benchloom.model.rows import GUESS
from benchloom.model.tables import list_problems

_CASES_NAMED = 20


class Reason(StrEnum):
    """The kinds of doubt, as `--json` spells them. docs/gate.md lists them."""

    NO_MATCH = auto()
    GUESSED_BASELINE = auto()
    MISSING = auto()
    ZERO = auto()
    UNREAD = auto()
    GUESSED_READING = auto()
    COPIES = auto()
    TIMERS = auto()
    NO_DIRECTION = auto()
    SCREENED = auto()
    INTERRUPTED = auto()


class Doubt(NamedTuple):
    reason: Reason
    message: str  # what was seen, and the remedy


WAS_INTERRUPTED = Doubt(
    Reason.INTERRUPTED,
    "the measuring was interrupted, so runs or whole variants are missing: measure again",
)


def doubts_in_reading(problems: pd.DataFrame) -> Iterator[Doubt]:
    """Doubts for what was not read, or was read by a guess, as it may hold a regression."""
    if unread := list_problems(problems[problems["severity"] == "error"]):
        yield Doubt(
            Reason.UNREAD,
            "measurements are unread, and they may hold a regression: mend or remove them "
            f"({unread[0]})",
        )
    if guesses := list_problems(problems[problems["kind"] == GUESS]):
        yield Doubt(
            Reason.GUESSED_READING,
            f"a file was read by a guess that could change a verdict ({guesses[0]})",
        )


def doubts_of_screening(summary: pd.DataFrame) -> Iterator[Doubt]:
    """A doubt if a race dropped variants: they have no verdict, and are likeliest to be worse."""
    if screened := summary["variant"][summary["method"] == SCREENED].unique().tolist():
        yield Doubt(
            Reason.SCREENED,
            f"a race screened out variants, such as {screened[0]}, so they have no verdict: set "
            "`race: false` for the benchmark, which measures them all",
        )


def doubts_of_lost_cases(rows: pd.DataFrame) -> Iterator[Doubt]:
    """Doubts for the comparisons in which the candidate no longer gives a measurement."""
    for reason, what in (
        (Reason.MISSING, "no longer measured"),
        (Reason.ZERO, "a time became 0, which is no measurement"),
    ):
        lost = rows[rows["caveat"] == reason.value]
        if len(lost):
            yield Doubt(
                reason,
                f"{what}: {_named(lost)}. Measure again. If it is intended, leave them out with "
                "`--select '!NAME'`, or record it with `benchloom accept`",
            )


def doubts_of_new_failures(rows: pd.DataFrame, summary: pd.DataFrame) -> Iterator[Doubt]:
    """A doubt about cases that are new and fail, as no verdict calls them `broke`."""
    keys = ["candidate", "revision", *CASE]
    rows = rows[rows["kind"] == "benchmark"].assign(is_added=lambda own: own["verdict"] == "added")
    added = rows[rows.groupby(keys, observed=True)["is_added"].transform("all").astype(bool)]
    failed = summary[(summary["status"] == "failed") | (summary["failed_runs"] > 0)]
    failing = added[keys].merge(failed.rename(columns={"variant": "candidate"})[keys])
    yield from new_and_failing(map(case_name, failing.to_dict("records")))


def new_and_failing(cases: Iterable[str]) -> Iterator[Doubt]:
    if names := list(dict.fromkeys(cases)):
        more = f" and {len(names) - _CASES_NAMED:,} more" if names[_CASES_NAMED:] else ""
        yield Doubt(
            Reason.MISSING,
            f"new, and failing: {', '.join(names[:_CASES_NAMED])}{more}. Mend that, or leave it "
            "out with `--select '!NAME'`",
        )


def case_name(row: dict[Any, Any]) -> str:
    return " ".join(filter(None, [row["subject"], row["phase"], describe_params(row["params"])]))


def _named(rows: pd.DataFrame) -> str:
    """The cases, each with the metrics that it lost, under their candidate and device."""
    cases = rows.groupby(
        ["candidate", "device", "subject", "phase", "params"], observed=True, sort=False
    )
    sides: dict[str, list[str]] = {}
    for _, own in rows[cases.ngroup() < _CASES_NAMED].groupby(cases.ngroup()):
        row = own.iloc[0].to_dict()
        side = " on ".join(filter(None, [row["candidate"], row["device"]]))
        sides.setdefault(side, []).append(f"{case_name(row)} ({', '.join(own['metric'])})")
    text = "; ".join(f"{', '.join(names)} in {side}" for side, names in sides.items())
    more = cases.ngroups - _CASES_NAMED
    return f"{text}, and {more:,} more" if more > 0 else text
