"""Results pasted as a diff: `-` lines are from before a change, and `+` lines from after it."""

import re
from dataclasses import replace

import numpy as np

from benchloom.model.rows import READ_AS
from benchloom.model.settings.baseline import LISTED_FIRST
from benchloom.parse.documents.blocks import read_blocks, work_of
from benchloom.parse.documents.found import Found
from benchloom.parse.format import Format
from benchloom.parse.text.document import Document, has_any

_FENCED = re.compile(r"^```diff *\n((?>(?:(?!```).*\n?)*))", re.MULTILINE | re.IGNORECASE)
_HUNK = re.compile(r"^@@ -[\d,]+ \+[\d,]+ @@", re.MULTILINE)
_ABOUT = re.compile(r"@@|(?:---|\+\+\+) \S|diff --git |index \w+\.\.\w+|\\ No newline")
_MARKED = re.compile(r"[-+](?![-+=])")
# Elsewhere, a sign may be a number's, a list's or a shell's.
_REPLACED = re.compile(r"^- *([^\W\d]{2}).*\n(?:-.*\n){0,50}\+ *\1", re.MULTILINE)


def read_diff(document: Document, formats: list[Format]) -> Found | None:
    """The results of both sides of a diff, or None if the text is no diff."""
    if not (marks := _marks(document)):
        return None
    sides = {"before": "-", "after": "+"}
    found = {name: read_blocks(_keep(document, marks, own), formats) for name, own in sides.items()}
    before, after = (_marked_work(side, marks) for side in found.values())
    if before.isdisjoint(after):
        # People also mark rows only to colour them.
        is_meant = _FENCED.search(document.text) or _HUNK.search(document.text)
        return read_blocks(_keep(document, marks, "-+"), formats) if is_meant else None
    whole = Found()
    for name, side in found.items():
        for part in side.parts:
            part.name, part.facts.details[LISTED_FIRST] = name, "before"
            part.facts.details.setdefault(READ_AS, {})
        whole.extend(side)
    return whole


def _marks(document: Document) -> dict[int, str]:
    """For each marked line, its sign; `@` for the diff's own headers."""
    text = document.text
    if not has_any(text, "\n+", "```"):
        return {}
    spans = [found.span(1) for found in _FENCED.finditer(text)]
    if not spans and (_HUNK.search(text) or _REPLACED.search(text)):
        spans = [(0, len(text))]
    marks = {}
    for start, end in spans:
        first = document.first_line + text.count("\n", 0, start)
        for number, line in enumerate(text[start:end].split("\n"), first):
            if _ABOUT.match(line):
                marks[number] = "@"
            elif _MARKED.match(line):
                marks[number] = line[0]
    return marks


def _keep(document: Document, marks: dict[int, str], signs: str) -> Document:
    """The document with only the lines of these signs or of none, each in its old place."""
    lines = [
        line if number not in marks else f" {line[1:]}" if marks[number] in signs else ""
        for number, line in enumerate(document.lines, document.first_line)
    ]
    return replace(document, text="\n".join(lines))


def _marked_work(found: Found, marks: dict[int, str]) -> set[object]:
    marked = (part.take(np.isin(part.rows["line"], list(marks))) for part in found.parts)
    return set().union(*map(work_of, marked))
