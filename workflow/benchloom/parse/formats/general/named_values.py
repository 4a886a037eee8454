"""Lines such as `Mean latency: 0.25 s`, `gemm  2.5 -> 1.5 ms` or `n=8, fwd: 1 ms, bwd: 2 ms`."""

from benchloom.parse.format import LAST_RESORT_ORDER, Format
from benchloom.parse.lines.neighbours import has_results
from benchloom.parse.lines.read import read_lines

FORMAT = Format(
    "named-values", "Lines such as `latency: 12.5 ms`", has_results, read_lines, LAST_RESORT_ORDER
)
