"""The summary that MLPerf's LoadGen writes, as mlperf_log_summary.txt."""

from benchloom.model.rows import Case
from benchloom.parse.logs.patterns import Line
from benchloom.parse.logs.printed import NUMBER, Printed

# The rate at which samples were scheduled is the load, and no result.
_LABELS = {
    "throughput_qps": r"(?:Completed s|S)amples per second|QPS w/ loadgen overhead",
    "token_throughput_qps": r"(?:Completed t|T)okens per second(?: \(inferred\))?",
    "latency_ns": r"[\d.]+th percentile latency \(ns\)",
    "latency_mean_ns": r"Mean latency \(ns\)",
    **{f"latency_p{p}_ns": rf"{p}\.00 percentile latency \(ns\)" for p in (50, 90, 95, 97, 99)},
    "latency_p99_9_ns": r"99\.90 percentile latency \(ns\)",
    "latency_min_ns": r"Min latency \(ns\)",
    "latency_max_ns": r"Max latency \(ns\)",
    "ttft_mean_ns": r"Mean First Token latency \(ns\)",
    "ttft_p99_ns": r"99\.00 percentile first token latency \(ns\)",
    "tpot_mean_ns": r"Mean Time (?:to|per) Output Token \(ns\)",
    "tpot_p99_ns": r"99\.00 percentile time (?:to|per) output token \(ns\)",
}

FORMAT = Printed(
    ("MLPerf Results", "SUT name"),
    r"MLPerf Results Summary|SUT name *:.*\n.*Scenario *:",
    (
        Line(r"SUT name *: *(?P<build>[^,;]+)", scope="start"),
        Line(r"Scenario *: *(?P<subject>\w[\w ]*)", scope="below"),
        *(Line(rf"(?:{label}) *: *(?P<{name}>{NUMBER})") for name, label in _LABELS.items()),
        Line(r"Result is *: *(?P<accuracy>(?:IN)?VALID)"),
    ),
    Case("LoadGen", method="loadgen"),
    repeats_are_runs=True,
).as_format("mlperf", "The summary of MLPerf's LoadGen")
