"""Why no reader took a document, as far as its text shows."""

import re
from itertools import islice

from benchloom.model.errors import BenchloomError
from benchloom.parse import limits
from benchloom.parse.pattern_making import pattern_remedy, wider_formats
from benchloom.parse.reading import Reading
from benchloom.parse.tables.finding.lines import filled_lines
from benchloom.parse.tables.finding.scan import as_headers
from benchloom.parse.text.document import Document
from benchloom.parse.text.json_text import records, too_deep
from benchloom.parse.text.numbers import is_number

_UNKNOWN = (
    "no reader knows this content: see `benchloom formats`, or describe a table with "
    "`columns:` or a log's lines with `patterns:` in study.yaml"
)
_DEEP = re.compile(rf"(?:\s*+\[){{{limits.MAX_NESTING + 1}}}")
_STARTS = {
    "version https://git-lfs": "this is a Git LFS pointer, not the file: run `git lfs pull`",
    "<!doctype html": "this is a web page's source: save the raw file, or copy the page's text",
}


def why_unknown(document: Document) -> BenchloomError:
    start = document.text[:1000].lstrip().lower()
    for mark, cause in _STARTS.items():
        if start.startswith(mark):
            return BenchloomError(cause)
    if document.options.patterns:
        return BenchloomError(f"no line matches the pattern {document.options.patterns[0].regex!r}")
    if _DEEP.match(document.text):
        return too_deep(document.first_line)
    if start.startswith(("{", "[")):
        reading = Reading()
        next(records(document, reading), None)
        for problem in reading.problems:
            return BenchloomError(problem.message, problem.line)
    error = _why_no_table(document) or BenchloomError(_UNKNOWN)
    error.remedies = {**wider_formats(document.lines), **pattern_remedy(document.lines)}
    return error


def _why_no_table(document: Document) -> BenchloomError | None:
    first = list(islice(filled_lines(document), 2))
    if first and all(is_number(text.strip()) for _, text in first):
        return BenchloomError("these numbers have no header: put a line such as `time_ms` above")
    for grid in as_headers(document, *first[0]) if first else ():
        if len(first) == 1:
            return BenchloomError(
                "there is a header, but no rows (is the file cut off?)", grid.line
            )
        line, cells = first[1][0], grid.cells(first[1][1])
        if grid.separator != " " and 1 < len(cells) != len(grid.header):
            cause = document.ragged(line, len(cells), len(grid.header))
            if grid.separator == "," and len(cells) > len(grid.header):
                cause += ": a number with a comma needs quotes, or semicolons between the cells"
            return BenchloomError(cause, line)
    return None
