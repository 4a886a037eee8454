"""What readers found in a text, and the running of one reader."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from benchloom.model.errors import BenchloomError
from benchloom.model.rows import Part, Problem
from benchloom.parse import limits
from benchloom.parse.format import Format
from benchloom.parse.reading import Note, Reading, problem, refusal
from benchloom.parse.text.document import Document

_SURPRISES = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)
UNFORESEEN = "not in the shape that its reader expects"


@dataclass
class Found:
    parts: list[Part] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # The readers that took the text for theirs, whether or not they found rows.
    formats: list[Format] = field(default_factory=list)
    # A reader knew the text, and gave a reason why it must not be read.
    is_refused: bool = False
    digest: str = ""
    # The text as it was read, if it is short enough to read again for each remedy.
    text: str = ""

    def lines(self) -> NDArray[np.intp]:
        """The lines that gave rows, in order."""
        own = [part.rows["line"] for part in self.parts]
        lines = own[0] if len(own) == 1 else np.concatenate([np.empty(0, "i4"), *own])
        return np.flatnonzero(np.bincount(lines))

    def extend(self, other: "Found") -> None:
        self.parts += other.parts
        self.problems += other.problems
        self.notes += other.notes
        self.formats += other.formats


def recognises(candidate: Format, document: Document) -> bool:
    try:
        return candidate.recognise(document)
    except _SURPRISES as error:
        raise BenchloomError(f"{UNFORESEEN} ({candidate.name}: {error!r})") from error


def run_reader(read: Callable[[Reading], None], chosen: Format) -> Found:
    reading, found = Reading(), Found(formats=[chosen])
    try:
        read(reading)
    except BenchloomError as error:
        reading.problems.append(refusal(error))
        found.is_refused = True
    except _SURPRISES as error:
        # A shape that the reader did not foresee must not stop the study's other files, and
        # what it made of that shape so far cannot be trusted.
        reading, found.is_refused = Reading(), True
        reading.error(None, f"{UNFORESEEN} ({chosen.name}: {error!r})")
    parts = (own.part("", chosen.name) for own in (reading, *reading.others))
    found.parts = [part for part in parts if len(part.rows) or part.facts.series]
    if not (found.parts or reading.problems):
        reading.no_rows(
            None, f"read as {chosen.name}, but it holds no measurements (is it cut off?)"
        )
    found.notes = reading.notes
    found.problems = reading.problems[: limits.MAX_PROBLEMS_PER_DOCUMENT]
    if more := reading.problems[len(found.problems) :]:
        found.problems.append(
            problem(more[0].line, "error", f"{len(more)} more problems from here on")
        )
    return found
