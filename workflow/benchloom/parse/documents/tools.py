"""A document handed to each reader that knows a part of it: a log may have several tools'."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from benchloom.model.labels.params import decode_params
from benchloom.model.rows import Part
from benchloom.parse.documents.found import Found, recognises, run_reader
from benchloom.parse.format import CATCH_ALL_ORDER, LAST_RESORT_ORDER, WRAPPER_ORDER, Format
from benchloom.parse.reading import NO_ROWS
from benchloom.parse.text.document import Document

# How far from its rows a tool's header or footer may stand.
_FRAME = 6
_FIGURE = re.compile(r"\d[.,]\d")


def read_tools(document: Document, formats: list[Format]) -> Found:
    """What the readers find in the document. It has no `formats` if none of them knows it."""
    if document.options.format and len(formats) == 1:
        return run_reader(partial(formats[0].read, document), formats[0])
    for candidate in formats:
        if candidate.own_lines and recognises(candidate, document):
            found = run_reader(partial(candidate.read, document), candidate)
            lines = ("" if candidate.own_lines.search(line) else line for line in document.lines)
            others = [other for other in formats if other is not candidate]
            around = read_tools(replace(document, text="\n".join(lines)), others)
            if around.parts or any(other.order < CATCH_ALL_ORDER for other in around.formats):
                found.extend(around)
            return found
    return _read_in_turn(document, formats)


def _read_in_turn(document: Document, formats: list[Format]) -> Found:
    """Each tool's reader sees the whole text, and a catch-all sees what the others have left."""
    results: list[Found] = []
    is_known, rest = False, None
    for candidate in formats:
        if is_known and candidate.order >= LAST_RESORT_ORDER and not document.options.format:
            break
        own = document
        if results and candidate.order >= CATCH_ALL_ORDER:
            own = rest = rest or _unclaimed(document, results)
        if not recognises(candidate, own):
            continue
        found = run_reader(partial(candidate.read, own), candidate)
        if not results and _is_final(found, candidate, document):
            return found
        if not any(np.isin(found.lines(), earlier.lines()).any() for earlier in results):
            results.append(found)
            is_known |= bool(found.parts) or candidate.order < CATCH_ALL_ORDER
            rest = None
    return _together(results)


def _is_final(found: Found, reader: Format, document: Document) -> bool:
    """Whether no other reader is to be asked after the first."""
    if found.parts:
        return reader.order <= WRAPPER_ORDER or document.name.endswith((".csv", ".json"))
    # A reader that only misses its rows may have mistaken another's text for its own.
    is_damaged = any(own.kind != NO_ROWS for own in found.problems)
    return found.is_refused or (is_damaged and reader.order < CATCH_ALL_ORDER)


def _unclaimed(document: Document, results: list[Found]) -> Document:
    """The document less the rows that were read, and the headers just above them."""
    lines = list(document.lines)
    rows = np.concatenate([found.lines() for found in results]) - document.first_line
    for row in rows[rows < len(lines)].tolist():
        lines[row] = ""
        for at in reversed(range(max(row - _FRAME, 0), row)):
            if not lines[at].strip() or _FIGURE.search(lines[at]):
                break
            lines[at] = ""
    return replace(document, text="\n".join(lines), is_claimed=True)


def _together(results: list[Found]) -> Found:
    """The results joined, without the problems that one reader has with another's lines."""
    if len(results) < 2 or not any(found.parts for found in results):
        return results[0] if results else Found()
    lines = [found.lines() for found in results]
    whole = Found()
    for index, found in enumerate(results):
        others = np.concatenate(lines[:index] + lines[index + 1 :])
        found.problems = [
            problem
            for problem in found.problems
            if _distance(problem.line, others) > _FRAME * 4
            or _distance(problem.line, lines[index]) <= min(2, _distance(problem.line, others))
        ]
        whole.extend(found)
    if len({part.facts.compared_param for part in whole.parts}) > 1:
        for part in whole.parts:
            if not compares(part):
                part.facts.compared_param = ""
    return whole


def _distance(line: int | None, lines: NDArray[np.intp]) -> float:
    return float(np.abs(lines - line).min()) if line and len(lines) else np.inf


def compares(part: Part) -> bool:
    """Whether the part sets several things against each other."""
    name = part.facts.compared_param
    params = {case.params for case in part.cases} if name else ()
    return len({str(decode_params(text).get(name)) for text in params}) > 1
