"""Notes on what a reading left open: the sides, the baseline, a direction, or the pairing."""

import json
from collections.abc import Mapping
from typing import Any

import click

from benchloom.chart.data.names import printable
from benchloom.cli.corrections import as_commands
from benchloom.model.labels.params import decode_params, encode_params
from benchloom.model.results import Results
from benchloom.model.rows import OFFERS, READ_AS, UNDIRECTED

_MOST_OFFERS, _MOST_NAMED, _CASES_SEEN = 5, 8, 2000


def show_offers(results: Results) -> None:
    """Print a note for each thing that a guessed reading has left open, with the ways to say."""
    details = (json.loads(text or "{}") for text in results.runs["details"].unique()[:1])
    reading = next((own[READ_AS] for own in details if READ_AS in own), None)
    if reading is None or results.runs["revision"].nunique() > 1:
        return
    baseline, offers = results.baseline, reading.get(OFFERS, {})
    others = [name for name in results.runs["variant"].unique() if name != baseline.name]
    note = "note: no sides were found, so nothing is compared"
    if others:
        is_open = baseline.chosen_by == "order" and results.runs["source"].nunique() == 1
        note = f"note: nothing names the baseline, so it is taken to be {baseline.name!r}"
        offers = {f"if it is {name!r}": {"baseline": name} for name in others if is_open}
    if offers or not others:
        _note(note, offers)
    _offer_directions(results, reading.get(UNDIRECTED, ()))
    _offer_pairing(results)


def _note(note: str, offers: Mapping[str, Any]) -> None:
    commands = list(as_commands(offers, click.get_current_context()))
    click.echo("\n".join([printable(note), *commands[:_MOST_OFFERS]]), err=True)


def _offer_directions(results: Results, undirected: list[str]) -> None:
    """Name the metrics with no direction, other than mere counts, unless a warning has."""
    rows = results.summary[results.summary["metric"].isin(undirected)]
    names = (
        rows["metric"][(rows["value"] % 1 > 0) | (rows["unit"] != "")]
        .unique()
        .tolist()[:_MOST_NAMED]
    )
    if names and not results.problems["message"].str.contains("or higher is better").any():
        offers = {
            f"if {way} is better": {"columns": [{"name": name, "better": way} for name in names]}
            for way in ("lower", "higher")
        }
        _note(f"note: nothing says which way is better for {', '.join(names)}", offers)


def _offer_pairing(results: Results) -> None:
    """Name the params without which the cases that only one side has would be the same cases."""
    key = ["subject", "phase", "params"]
    rows = results.comparisons[[*key, "verdict"]]
    removed, added = (
        rows[rows["verdict"] == verdict]
        .drop_duplicates()
        .head(_CASES_SEEN)[key]
        .to_numpy()
        .tolist()
        for verdict in ("removed", "added")
    )
    values = [[decode_params(params) for *_, params in side] for side in (removed, added)]
    names = list(dict.fromkeys(name for side in values for own in side for name in own))
    unshared = [
        name
        for name in names
        if set.isdisjoint(*({str(own.get(name)) for own in side} for side in values))
    ]
    for dropped in filter(None, [*([name] for name in names), unshared]):
        blank = dict.fromkeys(dropped, "")
        before, after = (
            {
                (subject, phase, encode_params(decode_params(params) | blank))
                for subject, phase, params in side
            }
            for side in (removed, added)
        )
        is_unique = (len(before), len(after)) == (len(removed), len(added))
        if is_unique and len(before & after) * 2 > min(len(before), len(after)):
            entries = [{"name": name, "role": "ignore"} for name in dropped]
            note = f"note: some cases are not compared, as they differ in {', '.join(dropped)}"
            _note(note, {"to compare them anyway": {"columns": entries}})
            return
