"""Corrections that hold for any reader's rows, and the trial of a correction before it is shown."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from benchloom.model.labels.params import decode_params, encode_params
from benchloom.model.rows import KEPT_APART, OFFERS, READ_AS, Case, Part, Problem
from benchloom.model.settings.study_yaml import Column, Pattern, ReadOptions
from benchloom.parse.account import read_as
from benchloom.parse.documents.found import Found
from benchloom.parse.review.doubts import NO_DIRECTION
from benchloom.parse.words.names import TURN

_MOST_TRIED = 3


def apply_corrections(found: Found, options: ReadOptions) -> None:
    """The entries of `columns:` for what heads no column: any reader's params, and a row's turn."""
    roles = {entry.name: entry.role for entry in options.columns}
    for part in found.parts if roles else ():
        names = {name for case in part.cases for name in decode_params(case.params)}
        for name in sorted(names & roles.keys()):
            if roles[name] == "variant":
                part.facts.compared_param = name
            elif roles[name] == "ignore":
                # As with a commit, it still keeps apart the cases within one variant.
                part.facts.metadata += (name,)
        if roles.get(TURN) == "param":
            _number_repeats(part)


def _number_repeats(part: Part) -> None:
    """Make each sample and each run of a case into a case of its own."""
    cases: dict[Case, int] = {}
    part.rows = part.rows.copy()
    for row in part.rows:
        case = part.cases[row["case"]]
        turn = f"{case.run}.{row['repeat'] + 1}".lstrip(".")
        params = encode_params(decode_params(case.params) | {TURN: turn})
        row["case"] = cases.setdefault(case._replace(params=params, run=""), len(cases))
        row["repeat"] = 0
    part.cases = list(cases)


def try_remedies(found: Found, options: ReadOptions, read: Callable[[ReadOptions], Found]) -> None:
    """Keep only the remedies that work, by reading the text again with each."""
    with_remedies = [index for index, own in enumerate(found.problems) if own.remedies]
    for index in with_remedies[:_MOST_TRIED] if found.text else ():
        problem, working = found.problems[index], dict[str, Any]()
        for when, settings in json.loads(problem.remedies).items():
            trial = read(_with(options, settings))
            # Once one column is settled, the next may raise the same doubt.
            for _ in range(_MOST_TRIED):
                if more := _next_columns(trial, problem, when):
                    settings["columns"] = [*settings.get("columns", ()), *more]
                    trial = read(_with(options, settings))
            if _mends(trial, found, problem, settings):
                working |= _completed(when, settings, trial, problem)
                for way, more in _with_sides(when, settings, trial, found).items():
                    if len(read(_with(options, more)).problems) <= len(trial.problems):
                        working[way] = more
        remedies = json.dumps(working, ensure_ascii=False) if working else ""
        found.problems[index] = problem._replace(remedies=remedies)


def _with(options: ReadOptions, settings: Mapping[str, Any]) -> ReadOptions:
    columns = tuple(Column(**entry) for entry in settings.get("columns", ()))
    flags = ReadOptions(settings.get("format"), columns, settings.get("decimal"))
    patterns = tuple(map(Pattern, settings.get("patterns", ())))
    return replace(options.overruled_by(flags), patterns=options.patterns + patterns)


def _next_columns(trial: Found, problem: Problem, when: str) -> list[dict[str, str]]:
    alike = (own.remedies for own in trial.problems if own.kind == problem.kind == KEPT_APART)
    remedies = json.loads(next(alike, "") or "{}")
    return list(remedies.get(when, {}).get("columns", ()))


def _mends(trial: Found, found: Found, problem: Problem, settings: Mapping[str, Any]) -> bool:
    """Whether the trial has rows, no new error, and no longer the problem."""
    if "baseline" in settings:
        return True  # no reader sees it
    before = {own.message for own in found.problems} - {problem.message}
    is_new = any(own.severity == "error" and own.message not in before for own in trial.problems)
    is_left = any(own.message == problem.message for own in trial.problems)
    # A remedy that is to read more lines must do so.
    is_to_add = "patterns" in settings or settings.get("format", "").endswith("+named-values")
    adds = len(trial.lines()) > len(found.lines()) or not is_to_add
    return bool(trial.parts) and adds and not is_left and not (is_new and found.parts)


def _completed(
    when: str, settings: dict[str, Any], trial: Found, problem: Problem
) -> dict[str, Any]:
    """Where a remedy leaves the direction open, one command for each direction settles both."""
    left = next((own for own in trial.problems if own.kind == NO_DIRECTION), None)
    if left and problem.kind != NO_DIRECTION:
        return _extended(when, settings, json.loads(left.remedies))
    return {when: settings}


def _with_sides(when: str, settings: dict[str, Any], trial: Found, found: Found) -> dict[str, Any]:
    """Where only the remedy brings sides within reach, a command that also takes them."""
    if found.parts and "columns" not in settings:
        return {}  # it only reads further lines
    old, new = _offers(found), _offers(trial)
    settled = {entry["name"] for entry in settings.get("columns", ())}
    gained = [
        (way, more)
        for way, more in new.items()
        if way not in old and settled.isdisjoint(entry["name"] for entry in more["columns"])
    ]
    return _extended(when, settings, dict(gained[:1]))


def _offers(found: Found) -> dict[str, Any]:
    is_guessed = found.parts and READ_AS in found.parts[0].facts.details
    return dict(read_as(found.parts[0]).get(OFFERS, {})) if is_guessed else {}


def _extended(when: str, settings: dict[str, Any], ways: Mapping[str, Any]) -> dict[str, Any]:
    return {
        f"{when}, {way}": settings | {"columns": [*settings.get("columns", ()), *more["columns"]]}
        for way, more in ways.items()
    }
