"""Lines such as `Mean latency: 0.25 s`, `gemm  2.5 -> 1.5 ms` or `n=8, fwd: 1 ms, bwd: 2 ms`."""

from benchloom.parse.format import LAST_RESORT_ORDER, Format
from benchloom.parse.lines.neighbours import take_under_headings
from benchloom.parse.lines.passages import passages
from benchloom.parse.lines.read import read_lines
from benchloom.parse.lines.values import Value
from benchloom.parse.text.document import Document
from benchloom.parse.words.headings import SIZE_WORDS, needs_unit, parse_heading


def recognise(document: Document) -> bool:
    found = []
    for passage in passages(document):
        if any(map(_is_plainly_result, passage.parts.values)):
            return True
        found.append(passage)
    take_under_headings(found)
    return any(value.quantity for passage in found for value in passage.parts.values)


def _is_plainly_result(value: Value) -> bool:
    """Whether it is a time or a rate, by its unit or its label, or is of a side."""
    heading = parse_heading(value.label)
    is_timed = needs_unit(heading) and not heading.words & SIZE_WORDS and value.is_attached
    has_unit = value.figure.is_speed or (heading.unit and heading.unit.base.endswith("s"))
    return bool(is_timed or has_unit or value.side or heading.name in ("before", "after"))


FORMAT = Format(
    "named-values", "Lines such as `latency: 12.5 ms`", recognise, read_lines, LAST_RESORT_ORDER
)
