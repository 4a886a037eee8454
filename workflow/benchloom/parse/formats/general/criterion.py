"""What Rust's Criterion prints."""

from benchloom.model.rows import Case
from benchloom.parse.logs.patterns import Line
from benchloom.parse.logs.printed import NUMBER, Printed

_TIME = rf"{NUMBER} [pnuµμm]?s"
_RATE = rf"{NUMBER} \w+/s"
_ESTIMATE = rf"time: +\[{_TIME} (?P<time>{_TIME}) {_TIME}\]"

FORMAT = Printed(
    ("time:   [", ": Warming up for"),
    rf"time: +\[{_TIME} {_TIME} {_TIME}\]|Benchmarking .+: Warming up for",
    (
        # A long name has a line of its own.
        Line(r"^(?!Found )(?P<subject>[^\s`](?:(?!: ).)*[^\s.:]) *$", scope="start"),
        Line(rf"(?:^|  )(?P<subject>\S+(?: \S+)*) +(?=time: +\[{_TIME})", scope="start"),
        Line(_ESTIMATE),
        Line(rf"thrpt: +\[{_RATE} (?P<bandwidth>{NUMBER} \w*B/s) "),
        Line(rf"thrpt: +\[{_RATE} (?P<throughput>{NUMBER} \w*elem/s) "),
    ),
    Case("benchmark", method="criterion"),
    result=r"(?:time|thrpt): +\[\d[^%]*$",
    repeats_are_runs=True,
).as_format("criterion", "What Rust's Criterion prints")
