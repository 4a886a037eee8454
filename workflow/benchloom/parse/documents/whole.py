"""All the text of a file, to its rows."""

import hashlib
import re
from collections.abc import Callable, Iterator

from benchloom.model.errors import BenchloomError
from benchloom.model.settings.study_yaml import ReadOptions
from benchloom.parse.account import lines_left
from benchloom.parse.documents.blocks import read_blocks
from benchloom.parse.documents.diffs import read_diff
from benchloom.parse.documents.found import Found, recognises
from benchloom.parse.format import Format
from benchloom.parse.logs.cleaning import clean, less_colours
from benchloom.parse.logs.stretches import survey
from benchloom.parse.reading import problem
from benchloom.parse.text.document import Document, split_at_file_names
from benchloom.parse.unknown import why_unknown

_ROW_OF_NUMBERS = re.compile(r"^.*\d\.\d.*\n.*\d\.\d", re.MULTILINE)


def read_text(
    name: str, text: str, formats: list[Format], options: ReadOptions, sketch: str | None = None
) -> Found:
    # A user's pattern is written for the lines as they stand in the file.
    is_matched = any(re.search(pattern.regex, text, re.MULTILINE) for pattern in options.patterns)
    cleaned = less_colours(text) if is_matched else clean(text, sketch)
    if not cleaned or cleaned.isspace():
        raise BenchloomError(
            "the file holds only progress bars" if "%|" in text else "the file is empty"
        )
    text = cleaned  # lets a long original go
    document = Document(name, text, options)
    found = _read_documents(document, formats)
    found.notes += lines_left(document, found)
    # Of the text, so that a copy saved with other line ends or gzipped is still a copy.
    found.digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return found


def read_long_text(
    name: str, pieces: Callable[[], Iterator[str]], formats: list[Format], options: ReadOptions
) -> Found:
    """Read only the stretches of a long text in which a sketch of it shows results."""
    surveyed = survey(pieces)
    if surveyed is None:
        return read_text(name, "".join(pieces()), formats, options)
    sketch = surveyed.sketch.text
    try:
        trial = read_text(name, sketch, formats, options)
    except BenchloomError:
        trial = Found()
    results = [*trial.lines().tolist(), *(own.line for own in trial.problems if own.line)]
    if trial.parts:
        formats = [candidate for candidate in formats if candidate in trial.formats]
    text, numbers = surveyed.excerpt(pieces(), results)
    try:
        found = read_text(name, text, formats, options, sketch)
    except BenchloomError as error:
        error.line = error.line and int(numbers[error.line])
        raise
    for part in found.parts:
        part.rows = part.rows.copy()
        part.rows["line"] = numbers[part.rows["line"]]
    found.problems = [p._replace(line=p.line and int(numbers[p.line])) for p in found.problems]
    found.notes = [note._replace(line=int(numbers[note.line])) for note in found.notes]
    return found


def _read_documents(whole: Document, formats: list[Format]) -> Found:
    sections = split_at_file_names(whole)
    known = [_is_known(section, formats) for section in sections[1:]]
    known.insert(0, any(known) and _is_known(sections[0], formats))
    if sum(known) < 2:
        # One document: a file name above it only serves to say more of what it is.
        whole.name = sections[known.index(True)].name if any(known) else whole.name
        found = read_diff(whole, formats) or read_blocks(whole, formats)
        if not found.formats:
            raise why_unknown(whole)
        return found
    found = Found()
    for section, is_known in zip(sections, known, strict=True):
        if is_known:
            own = read_blocks(section, formats)
            for part in own.parts:
                part.name = section.name
            found.extend(own)
        elif section is not sections[0] and _ROW_OF_NUMBERS.search(section.text):
            message = f"{section.name}: {why_unknown(section)}"
            found.problems.append(problem(section.first_line, "error", message))
    return found


def _is_known(section: Document, formats: list[Format]) -> bool:
    return any(recognises(found, section) for found in formats)
