"""The counters that Linux's `perf stat` prints."""

from benchloom.model.rows import Case
from benchloom.parse.logs.patterns import Line
from benchloom.parse.logs.printed import NUMBER, Printed

FORMAT = Printed(
    ("seconds time elapsed", "Performance counter stats"),
    r"\d +seconds time elapsed|Performance counter stats for",
    (
        Line(r"Performance counter stats for '(?P<subject>.+)'", scope="start"),
        Line(rf"(?P<time_s>{NUMBER})(?: \+- {NUMBER})? +seconds time elapsed"),
        Line(r"(?P<cpu_time_ms>\d[\d,]*\.\d+) +(?:msec task-clock|task-clock \(msec\))"),
        Line(r"^ *(?P<value>\d[\d,]*) +(?P<metric>cycles|instructions|[\w-]+-misses)\b"),
    ),
    Case("command", method="perf stat"),
    result="seconds time elapsed",
    repeats_are_runs=True,
    rivals="command",
).as_format("perf-stat", "The counters that perf stat prints")
