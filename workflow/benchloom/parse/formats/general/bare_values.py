"""Lines whose numbers have no unit of time or rate, such as `gemm: 1.5` or `size: 2.5 MB`."""

from functools import partial

from benchloom.parse.format import LAST_RESORT_ORDER, Format
from benchloom.parse.lines.read import read_lines

FORMAT = Format(
    "bare-values",
    "Lines of numbers with no unit, read only when this format is named",
    # Almost any text has such lines.
    lambda document: bool(document.options.format),
    partial(read_lines, takes_bare=True),
    LAST_RESORT_ORDER + 20,
)
