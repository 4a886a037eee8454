"""What a guessed reading leaves open: its directions, units, samples, names and sides."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from benchloom.model.labels.params import decode_params
from benchloom.model.metrics import Metric
from benchloom.model.rows import GUESS, OF_SIDES, OFFERS, READ_AS, UNDIRECTED, Case, Part, Problem
from benchloom.model.settings.study_yaml import ReadOptions
from benchloom.parse.account import read_as
from benchloom.parse.documents.found import Found
from benchloom.parse.documents.labels import is_run, side_of
from benchloom.parse.pattern_making import pattern_remedy
from benchloom.parse.reading import problem
from benchloom.parse.review.surroundings import are_told_apart, surroundings
from benchloom.parse.words.figures import PrintedNumber, figures, units_named
from benchloom.parse.words.headings import SPREADS, STATISTICS, fits_unit, parse_heading, snake_case
from benchloom.parse.words.names import ROW_NUMBERS, TURN

NO_DIRECTION = "no_direction"
_NAMELESS = re.compile(r"(?:^|_)(?:other|2nd)(?:_|$)")
_WORD = re.compile(r"[^\W\d]{3}")
_TURNS = {
    "if each is a case": {"columns": [{"name": TURN, "role": "param"}]},
    "if they are samples": {"columns": [{"name": TURN, "role": "ignore"}]},
}
_MOST_NAMED, _MOST_ROWS = 8, 5000
# So few rows could each be a case of its own.
_FEW = 12
# Values this factor apart differ by more than a gate lets pass, and these are alike.
_APART, _ALIKE = 1.2, 1.1


def add_doubts(found: Found, options: ReadOptions) -> None:
    parts = [part for part in found.parts if READ_AS in part.facts.details]
    if not parts:
        return
    found.problems += _doubt_metrics(found, parts, options)
    found.problems += _doubt_failed_samples(parts, options)
    if sum(len(part.rows) for part in parts) <= _MOST_ROWS:
        found.problems += _doubt_samples(found, parts, options)
        found.problems += _doubt_names(found, parts, options)
        found.problems += _doubt_lone_sides(parts, options)
        found.problems += _doubt_metric_names(found, parts, options)
        found.problems += _doubt_unused_sides(found, parts)
        _offer_sides(found, parts)


def _doubt_metrics(found: Found, parts: list[Part], options: ReadOptions) -> Iterator[Problem]:
    """Doubts about metrics with no direction, and those with no unit where the text names one."""
    given = {snake_case(entry.name) for entry in options.columns if entry.better or entry.unit}
    metrics = list(dict.fromkeys(metric for part in parts for metric in part.metrics))
    guessed = [
        own
        for own in metrics
        if not (own.exact or own.name in given | {"accuracy"})
        and not parse_heading(own.name).words & {*SPREADS, "share"}
    ]
    undirected = [own.name for own in guessed if own.better == "none"]
    for part in parts if undirected else ():
        read_as(part)[UNDIRECTED] = undirected
    is_blind = bool(undirected) and all(own.better == "none" for own in metrics)
    written = {name: unit for p in parts for name, unit in read_as(p).get("units", {}).items()}
    bare = [own for own in guessed if not own.unit and written.get(own.name) not in ("%", "x", "×")]
    lacking = {
        unit: [own.name for own in bare if _may_be_in(own, unit, is_blind=is_blind)]
        for unit in (units_named(found.text) if bare else ())
    }
    units = {f"if the unit is {u}": _entries(own, unit=u) for u, own in lacking.items() if own}
    line = next((note.line for note in found.notes if note.is_column), None)
    if is_blind or "value" in undirected:
        ways = {f"if {w} is better": _entries(undirected, better=w) for w in ("lower", "higher")}
        names = ", ".join(undirected[:_MOST_NAMED])
        message = f"nothing says whether lower or higher is better for {names}"
        yield problem(line, "warning", message, NO_DIRECTION, ways | units)
    elif units:
        names = ", ".join(dict.fromkeys(name for own in lacking.values() for name in own))
        message = f"no unit is given for {names}, so the values are kept as written"
        yield problem(line, "warning", message, remedies=units)


def _entries(names: list[str], **keys: str) -> dict[str, list[dict[str, str]]]:
    return {"columns": [{"name": name, **keys} for name in names[:_MOST_NAMED]]}


def _may_be_in(metric: Metric, unit: str, *, is_blind: bool) -> bool:
    is_bare = parse_heading(metric.name).words <= {"value", *STATISTICS}
    is_open = is_bare or (is_blind and metric.better == "none")
    return (is_open and not unit.endswith("B")) or fits_unit(parse_heading(metric.name), unit)


def _doubt_failed_samples(parts: list[Part], options: ReadOptions) -> Iterator[Problem]:
    """A doubt about failures among a case's samples, which the sound ones would outvote."""
    for part in () if any(entry.name == TURN for entry in options.columns) else parts:
        is_failed = np.array([own.status == "failed" for own in part.outcomes])[
            part.rows["outcome"]
        ]
        if not is_failed.any():
            continue
        series = part.rows["case"].astype(np.int64) * len(part.metrics) + part.rows["metric"]
        is_mixed = is_failed & np.isin(series, series[np.isfinite(part.values)])
        for row in part.rows[is_mixed][:1]:
            subject = part.cases[row["case"]].subject
            message = f"some samples of {subject} failed, and its value is that of the others"
            yield problem(int(row["line"]), "warning", message, GUESS, _TURNS)
            return


def _doubt_samples(found: Found, parts: list[Part], options: ReadOptions) -> Iterator[Problem]:
    """A doubt about unlike rows that were pooled, as their median would hide one of other work."""
    lines = found.text.split("\n")
    is_counted = any(
        note.role in ("repeat", "date") and snake_case(note.text) not in ROW_NUMBERS
        for note in found.notes
    ) or any(is_run(text.strip("#*=-: ")) for text in lines)
    if is_counted or any(entry.name == TURN for entry in options.columns):
        return
    for part in (part for part in parts if part.facts.typed or part.format == "patterns"):
        is_matched = part.format == "patterns"
        around = surroundings(found.text, options.patterns) if is_matched else {}
        for case, samples in _samples(part, any_unit=is_matched):
            line, text = min(samples), "".join(lines[min(samples) - 1 : min(samples)])
            is_pasted = bool(text) and not re.search(r'\S[,;\t]\S|"|^[\d.]+$', text)
            is_pasted = is_pasted and not found.text.lstrip().startswith(("{", "[{", "[\n"))
            is_pasted = is_pasted or (bool(text) and part.format != "table")
            if is_matched:
                how = "that stand under or beside different words"
                is_doubtful = are_told_apart(samples, around, _APART)
            else:
                how = "that differ widely"
                is_doubtful = _are_unlike(list(samples.values()), is_pasted=is_pasted)
                if is_pasted and not is_doubtful and _stand_apart(samples, part, lines):
                    how, is_doubtful = "that stand under different text", True
                elif "|" in text and not is_doubtful and part.rows["repeat"].mean() < 0.25:
                    how, is_doubtful = "that have the same name", True
            if is_doubtful:
                message = f"rows of {case.subject} {how} are taken as samples of one case"
                yield problem(line, "warning", message, GUESS, _TURNS)
                return


def _samples(part: Part, *, any_unit: bool) -> Iterator[tuple[Case, dict[int, float]]]:
    """The times, rates and bare values of each case and metric, by their lines."""
    series: dict[tuple[int, int], dict[int, float]] = defaultdict(dict)
    for row, value in (
        zip(part.rows, part.values.tolist(), strict=True) if part.rows["repeat"].any() else ()
    ):
        metric = part.metrics[row["metric"]]
        is_wanted = metric.unit.endswith("s") or metric.name == "value"
        if value > 0 and (is_wanted or (any_unit and metric.better != "none")):
            series[row["case"], row["metric"]][int(row["line"])] = value
    return ((part.cases[case], own) for (case, _), own in series.items() if len(own) > 1)


def _stand_apart(samples: dict[int, float], part: Part, lines: list[str]) -> bool:
    """Whether a few samples have different lines of text above their runs of rows."""
    rows = set(part.rows["line"].tolist())
    above = {
        next(
            (
                lines[at - 1]
                for at in range(line, 0, -1)
                if at not in rows and _WORD.search(lines[at - 1])
            ),
            "",
        )
        for line in (samples if len(samples) <= _FEW else ())
    }
    return len({re.sub(r"\d+[.:]\d+", "", text) for text in above}) > 1


def _are_unlike(values: list[float], *, is_pasted: bool) -> bool:
    """Whether the values seem to be of other work. In a file, one must stand out from the rest."""
    if len(values) > _FEW:
        return is_pasted and max(values[1:]) > 2 * min(values[1:])
    ordered = sorted(values)
    has_odd_one = len(values) > 2 and any(
        own[-1] < own[0] * _ALIKE for own in (ordered[1:], ordered[:-1])
    )
    return ordered[-1] >= ordered[0] * _APART and (is_pasted or has_odd_one)


def _doubt_names(found: Found, parts: list[Part], options: ReadOptions) -> Iterator[Problem]:
    """A doubt about a time or a rate within a case's name, which keeps the case from matching."""
    for part in (
        part for part in parts if part.facts.typed and not (options.format or options.columns)
    ):
        for index, case in enumerate(part.cases):
            params = {
                k: v for k, v in decode_params(case.params).items() if k not in ("section", "label")
            }
            for text in (case.subject, *map(str, params.values())):
                in_subject = text is case.subject
                in_prose = in_subject and part.format != "table" and len(text.split()) > 5
                if any(
                    _is_result(own, in_subject=in_subject, in_prose=in_prose)
                    for own in figures(text)
                ):
                    line = int(part.rows["line"][(part.rows["case"] == index).argmax()])
                    remedies = dict(pattern_remedy(found.text.split("\n")))
                    remedies["if it is a name"] = {"format": part.format}
                    message = f"{text!r} is taken as a name, but seems to hold a result"
                    yield problem(line, "warning", message, GUESS, remedies)
                    return


def _is_result(figure: PrintedNumber, *, in_subject: bool, in_prose: bool) -> bool:
    is_chosen = figure.number.isdigit() and int(figure.number[:18]).bit_count() == 1
    if in_prose and figure.unit not in ("", "bytes") and not (is_chosen and figure.base == "B"):
        return True
    # 0.30000000000000004 is a setting with a float's noise.
    digits = len(re.sub(r"[.]|(?:0{9}|9{9})\d*$", "", figure.number).strip("0"))
    return "." in figure.number and (figure.is_speed or digits > (4 if in_subject else 7))


def _doubt_lone_sides(parts: list[Part], options: ReadOptions) -> Iterator[Problem]:
    """A doubt about a side that has no case and metric in common with another."""
    work: dict[str, set[object]] = defaultdict(set)
    for part in parts:
        for index, metric in set(part.rows[["case", "metric"]].tolist()):
            case, params = part.cases[index], decode_params(part.cases[index].params)
            side = str(params.pop(part.facts.compared_param, part.name))
            own = {key: value for key, value in params.items() if key not in part.facts.metadata}
            work[side].add((case[:3], str(own), part.metrics[metric].name))
    counts = Counter(key for own in work.values() for key in own)
    lone = [side for side, own in work.items() if all(counts[key] == 1 for key in own)]
    if len(lone) == len(work) > 1 and not (parts[1:] or options.columns):
        # A column such as `backend` only describes rows that are all of different work.
        if parts[0].facts.compared_param not in ("variant", "section", "label"):
            parts[0].facts.compared_param = ""
    elif lone and len(lone) < len(work):
        what = f"the side {lone[0]!r}" if lone[0] else "what belongs to no side"
        yield problem(None, "warning", f"{what} has no case in common with another side", OF_SIDES)


def _doubt_metric_names(found: Found, parts: list[Part], options: ReadOptions) -> Iterator[Problem]:
    """A doubt about metrics that are named as sides are, or that the text gives no name."""
    if options.columns or not any(part.facts.typed for part in parts):
        return
    names = list(dict.fromkeys(metric.name for part in parts for metric in part.metrics))
    line = next((note.line for note in found.notes if note.is_column), None)
    sided = [name for name in names if {"before", "after"} & set(name.split("_"))]
    nameless = [name for name in names if _NAMELESS.search(name)]
    if len(sided) > 1 and not _sides(parts)[1:]:
        message = f"{sided[0]} and {sided[1]} are taken as metrics, and not as sides"
        yield problem(line, "warning", message, OF_SIDES)
    elif nameless:
        yield problem(line, "warning", f"nothing says what the values of {nameless[0]} are")


def _doubt_unused_sides(found: Found, parts: list[Part]) -> Iterator[Problem]:
    """A doubt about lines such as `Before:` and `After:` in a text that was given no sides."""
    if _sides(parts)[1:]:
        return
    rows = set(found.lines().tolist())
    last = max(rows)
    said = {
        side.lower(): line
        for line, text in enumerate(found.text.split("\n"), 1)
        if line < last and line not in rows and len(text.split()) <= 4
        if (side := side_of(text)[0]) and not re.search(r'"|\d\.\d', text)
    }
    if len(said) > 1:
        message = f"the lines that say {' and '.join(map(repr, said))} are not taken as sides"
        yield problem(min(said.values()), "warning", message, OF_SIDES)


def _sides(parts: list[Part]) -> list[tuple[str, str]]:
    return list(
        {
            (part.name, str(decode_params(case.params).get(part.facts.compared_param)))
            for part in parts
            for case in part.cases
        }
    )


def _offer_sides(found: Found, parts: list[Part]) -> None:
    """Record the columns whose few names could be sides, for a comparison that finds none."""
    if _sides(parts)[1:]:
        for part in parts:
            read_as(part).pop(OFFERS, None)
        return
    cases = [case for part in parts for case in part.cases]
    # Each field of the cases, by the name under which `columns:` knows it.
    keys = {n.text: n.role for n in found.notes if n.is_column and n.role in ("subject", "device")}
    keys |= {name: name for case in cases for name in decode_params(case.params)}
    fields = [{**decode_params(c.params), "subject": c.subject, "device": c.device} for c in cases]
    offers = read_as(parts[0]).setdefault(OFFERS, {})
    for heading, key in keys.items():
        names = list(dict.fromkeys(own[key] for own in fields if own.get(key) not in ("", None)))
        is_grid = len(fields) == len(names) or len(fields) * 3 >= 2 * len(names) * len(
            {str({**own, key: ""}) for own in fields}
        )
        are_names = not any(
            re.fullmatch(r"[\d\W]*(?:[x×][\d\W]*)*\w{0,3}", str(n)) and str(n)[:1] in "([0123456789"
            for n in names
        )
        if 1 < len(names) <= 2 * _FEW and is_grid and are_names:
            entry = (
                {"name": heading, "role": "variant"}
                if re.fullmatch(r"[\w -]+", heading)
                else {"name": "variant", "header": heading, "role": "variant"}
            )
            offers[
                f"to compare {str(names[0])[:30]!r}, {str(names[1])[:30]!r}"
                + (", …" if names[2:] else "")
            ] = {"columns": [entry]}
    if not offers:
        del read_as(parts[0])[OFFERS]
