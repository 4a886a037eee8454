"""Judging a study's comparisons: which of them trip the gate, and what keeps it from passing."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchloom.gate.doubts import (
    WAS_INTERRUPTED,
    Doubt,
    Reason,
    doubts_in_reading,
    doubts_of_lost_cases,
    doubts_of_new_failures,
    doubts_of_screening,
)
from benchloom.gate.partial_runs import doubts_of_partial_runs
from benchloom.gate.select import gated_rows
from benchloom.model.columns import VERDICTS
from benchloom.model.errors import BenchloomError
from benchloom.model.exit_status import CANNOT_JUDGE, PASSED, TRIPPED
from benchloom.model.kernels import COMPILED, INSPECTED
from benchloom.model.metrics import ACCURACY, SHARED
from benchloom.model.results import Results
from benchloom.model.rows import READ_AS, UNDIRECTED
from benchloom.model.selection import is_history
from benchloom.model.settings.baseline import Baseline
from benchloom.stats.groups import Bools
from benchloom.stats.inference import is_large

UNREPLICATED_THRESHOLD = 0.2


@dataclass(frozen=True)
class GateSettings:
    fail_on: Sequence[str] = ("worse", "broke")
    metrics: Sequence[str] = ()
    select: Sequence[str] = ()
    # One run a side says nothing of noise, so only a change as large as this trips the gate.
    unreplicated_threshold: float = UNREPLICATED_THRESHOLD


class GateResult(NamedTuple):
    """The comparisons that were judged, those of them that tripped the gate, and the doubts."""

    judged: pd.DataFrame
    tripped: pd.DataFrame
    doubts: list[Doubt]
    flaky: int = 0  # the rows that were left out for being marked so

    @property
    def status(self) -> int:
        """The exit status. A regression that was shown outranks any doubt."""
        if len(self.tripped):
            return TRIPPED
        return CANNOT_JUDGE if self.doubts else PASSED

    @property
    def passed(self) -> bool:
        return self.status == PASSED

    @property
    def matched(self) -> int:
        return int(_is_matched(self.judged).sum())


def judge_study(
    results: Results, settings: GateSettings, doubts: Sequence[Doubt] = ()
) -> GateResult:
    """As `judge`, with the caller's `doubts` and those of the study's files and runs."""
    comparisons, runs = results.comparisons, results.runs[~results.runs["superseded"]]
    newest = runs["revision"].iloc[-1:].tolist()
    result = judge(comparisons, results.baseline, settings)
    if len(comparisons) and newest != [comparisons["revision"].iloc[-1]]:
        why = (
            f"the latest revision, {newest[0]}, has neither the baseline beside another variant "
            "nor a variant that was measured before"
        )
        result = _not_judged(comparisons, _no_match(why), *doubts_of_lost_cases(result.judged))
    found = [*doubts, *result.doubts, *doubts_in_reading(results.problems)]
    if results.settings.interrupted:
        found.append(WAS_INTERRUPTED)
    found += _undirected_moves(result, runs, settings)
    # In a history, nothing could accept such a case.
    if runs.groupby("variant", observed=True)["revision"].nunique().max() == 1:
        found += doubts_of_new_failures(result.judged, results.summary)
    found += doubts_of_screening(results.summary)
    found += doubts_of_partial_runs(result.judged, results.samples)
    copied = runs[(runs["copies"] > 0) & runs["revision"].isin(newest)]
    single = result.judged[result.judged["verdict"] == "unreplicated"]
    if len(copied) and _moves(single, settings, 0).any():
        message = (
            f"a change cannot be told from noise, as {copied['source'].iloc[0]} and the files "
            "identical to it count as one run: measure again, and print more digits"
        )
        found.append(Doubt(Reason.COPIES, message))
    return result._replace(doubts=found)


def judge(comparisons: pd.DataFrame, baseline: Baseline, settings: GateSettings) -> GateResult:
    """Judge comparisons, which must be in revision order."""
    _check(settings)
    present = comparisons["metric"].unique().tolist()
    if present and (unknown := [m for m in settings.metrics if m not in (*present, *SHARED)]):
        raise BenchloomError(
            f"metric: {unknown[0]!r} was not measured; the metrics are {', '.join(present)}"
        )
    chosen = gated_rows(comparisons, settings.metrics, settings.select)
    rows = chosen[chosen["caveat"] != "flaky"]
    if len(chosen) and rows.empty:
        return _not_judged(rows, _no_match("all are marked flaky in study.yaml"))
    if not _is_matched(rows).any():
        why = _why_none(comparisons, rows)
        return _not_judged(rows, _no_match(why), *doubts_of_lost_cases(rows))
    if baseline.chosen_by == "order" and not is_history(rows).all():
        message = (
            f"it needs to be told the baseline, as {baseline.name!r} only comes first: set "
            "`baseline:` in study.yaml, or pass --baseline"
        )
        return _not_judged(rows, Doubt(Reason.GUESSED_BASELINE, message))
    verdict = rows["verdict"]
    # An inconclusive case whose runs lie well apart counts as unproven too: more runs must not let
    # a change through that one run a side would have stopped.
    apart = (rows["basis"] == "runs") & (rows["gap"] >= settings.unreplicated_threshold / 2)
    unproven = (verdict == "unreplicated") | (apart & (verdict == "inconclusive"))
    large = _moves(rows, settings, settings.unreplicated_threshold)
    trips = verdict.isin(settings.fail_on)
    trips |= large & unproven & ~rows["caveat"].isin(["method", "zero"])
    if "broke" in settings.fail_on:
        # A case that is slower and also crashes has the verdict `worse`.
        trips |= rows["caveat"] == "crashes"
    doubts = [
        *_unmatched_candidates(comparisons, rows),
        *doubts_of_lost_cases(rows),
        *(list(_unmatched_kernels(rows)) or _unable_to_fail(rows[_is_matched(rows)], settings)),
        *_different_timers(rows, large),
    ]
    return GateResult(rows, rows[trips], doubts, len(chosen) - len(rows))


def _not_judged(rows: pd.DataFrame, *doubts: Doubt) -> GateResult:
    """An outcome with no judged rows, for doubts under which not even a regression is credible."""
    return GateResult(rows.iloc[:0], rows.iloc[:0], list(doubts))


def _is_matched(rows: pd.DataFrame) -> pd.Series:
    return ~rows["verdict"].isin(["added", "removed"])


def _no_match(why: str, where: str = "") -> Doubt:
    return Doubt(Reason.NO_MATCH, f"there is no matched case to judge{where}: {why}")


def _unmatched_candidates(comparisons: pd.DataFrame, rows: pd.DataFrame) -> Iterator[Doubt]:
    for candidate, own in rows.groupby("candidate", observed=True):
        if not _is_matched(own).any():
            yield _no_match(_why_none(comparisons, own), f" in {candidate}")


def _unmatched_kernels(rows: pd.DataFrame) -> Iterator[Doubt]:
    """Doubts where no compiled kernel is on both sides.

    `_unmatched_candidates` misses that, as the `kernels:` workload is a matched case itself.
    """
    kernels = rows[(rows["kind"] == COMPILED) & (rows["metric"] != INSPECTED.name)]
    for candidate, own in kernels.groupby("candidate", observed=True):
        if set(own["verdict"]) == {"added", "removed"}:
            yield _no_match(
                "no kernel has the same name and architecture on both sides; build both for one "
                "architecture, or leave the kernels out with --select",
                f" among the kernels of {candidate}",
            )


def _unable_to_fail(rows: pd.DataFrame, settings: GateSettings) -> Iterator[Doubt]:
    """Doubts where the gate could not trip: every case fails already, or none has a direction."""
    if (rows["verdict"] == "failing").all():
        yield _no_match("every case fails on both sides")
    measured = rows[rows["metric"] != ACCURACY.name]
    blind = "worse" in settings.fail_on and "changed" not in settings.fail_on
    if blind and len(measured) and (measured["better"] == "none").all():
        yield Doubt(
            Reason.NO_DIRECTION,
            f"it cannot tell what is worse, as {measured['metric'].iloc[0]!r} has no direction: "
            "give it `better:` under `columns:` in study.yaml, or fail on `changed` too",
        )


def _undirected_moves(
    result: GateResult, runs: pd.DataFrame, settings: GateSettings
) -> Iterator[Doubt]:
    """A metric whose direction a reader could not tell may have got worse, if it has moved."""
    is_said = any(doubt.reason == Reason.NO_DIRECTION for doubt in result.doubts)
    if is_said or "worse" not in settings.fail_on or "changed" in settings.fail_on:
        return
    readings = (
        json.loads(text).get(READ_AS, {}) for text in runs["details"].unique() if UNDIRECTED in text
    )
    names = {name for reading in readings for name in reading.get(UNDIRECTED, ())}
    rows = result.judged[result.judged["metric"].isin(names) & (result.judged["better"] == "none")]
    is_far = _moves(rows, replace(settings, fail_on=["changed"]), settings.unreplicated_threshold)
    for name in rows["metric"][(rows["verdict"] == "changed") | is_far].unique()[:1]:
        yield Doubt(
            Reason.NO_DIRECTION,
            f"{name!r} has changed, and nothing says which way is better: pass --column "
            f"'{name}:better=higher' (or lower, or none), or say so under `columns:` in study.yaml",
        )


def _different_timers(rows: pd.DataFrame, large: Bools) -> Iterator[Doubt]:
    """A doubt where different timers withheld the verdict of a large change, or of all cases."""
    withheld = (rows["caveat"] == "method").to_numpy()
    timed = (rows["basis"] != "exact") & rows["ratio"].notna()
    if (large & withheld).any() or (withheld.any() and withheld[timed].all()):
        yield Doubt(
            Reason.TIMERS,
            f"the two sides of {rows['subject'][withheld].iloc[0]} were timed in different ways: "
            "measure both with one timer",
        )


def _check(settings: GateSettings) -> None:
    unknown = [word for word in settings.fail_on if word not in VERDICTS]
    if unknown or not settings.fail_on:
        seen = f"{unknown[0]!r} is not a verdict" if unknown else "no verdict is named"
        raise BenchloomError(f"fail_on: {seen}; the verdicts are {', '.join(VERDICTS)}")
    if not settings.unreplicated_threshold >= 0:
        raise BenchloomError(
            f"unreplicated_threshold: {settings.unreplicated_threshold!r} is not a fraction "
            "from 0 up; write 0.2 for 20%"
        )


def _why_none(comparisons: pd.DataFrame, selected: pd.DataFrame) -> str:
    """Why no selected comparison has both sides."""
    if comparisons.empty:
        return "it needs two variants, or two revisions of one"
    if selected.empty:
        return "none fits the chosen metrics and patterns"
    counts = selected["verdict"].value_counts()
    return (
        f"{counts.get('removed', 0)} rows are in the baseline alone and {counts.get('added', 0)} "
        "in the candidate alone; do the two sides name their cases and params alike?"
    )


def _moves(rows: pd.DataFrame, settings: GateSettings, least: float) -> Bools:
    """Whether each value moved by `least` and by its threshold, in a way that the gate fails on."""
    old, new = rows["baseline_value"].to_numpy(float), rows["candidate_value"].to_numpy(float)
    large = is_large(old, new, np.maximum(least, rows["threshold"].to_numpy(float)))
    improved = (new > old) == (rows["better"] == "higher")
    would_be = np.select([rows["better"] == "none", improved], ["changed", "better"], "worse")
    trips: Bools = large & np.isin(would_be, list(settings.fail_on))
    return trips
