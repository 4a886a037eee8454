"""Results in lines with no header: lists, logs, arrows and sentences."""

import pytest

from tests.parse.reads import clean, read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gemm: 2 s (was 4 s)\n", {"gemm before": [4], "gemm after": [2]}),
        ("gemm: From 4 to 2 s\n", {"gemm before": [4], "gemm after": [2]}),
        ("gemm: 4 s (5 GB/s) -> 2 s (10 GB/s)\n", {"gemm before": [4], "gemm after": [2]}),
        ("gemm: 2 s tiled vs. 4 s plain (2x faster)\n", {"gemm tiled": [2], "gemm plain": [4]}),
        ("gemm ours 2 s vs cuBLAS 4 s\n", {"gemm ours": [2], "gemm cuBLAS": [4]}),
        (
            "old: 4.5 s, 4.25 s, 4.0 s\nnew: 2 s\n",
            {"benchmark old": [4.5, 4.25, 4], "benchmark new": [2]},
        ),
        (
            "[lib fwd] 4 s\n[lib bwd] 8 s\n[new fwd] 2 s\n[new bwd] 3 s\n",
            {"fwd lib": [4], "bwd lib": [8], "fwd new": [2], "bwd new": [3]},
        ),
        (
            "- Baseline: 4 s\n- with fuse=1: 2 s\n",
            {"benchmark Baseline": [4], "benchmark with fuse=1": [2]},
        ),
        (
            "a is done after 2 s\nb is done after 3 s\n",
            {"a is done after": [2], "b is done after": [3]},
        ),
        ("gemm: after: 2 s, before: 4 s\n", {"gemm before": [4], "gemm after": [2]}),
        ("gemm: OOM -> 2 s\n", {"gemm before": ["failed: OOM"], "gemm after": [2]}),
        ("main: 4 s\nthis change: 2 s\n", {"benchmark main": [4], "benchmark this change": [2]}),
        ("fused_moe: 2 s\ntopk: 3 s\n", {"fused_moe": [2], "topk": [3]}),
    ],
)
def test_sides(text, expected):
    assert clean(text).of("time", "variant") == expected


@pytest.mark.parametrize(
    ("text", "metric", "expected"),
    [
        ("a: n 8  tflops 2.5  ms 500.0\n", "time", {"a 8": [0.5]}),
        ("a: n 8  tflops 2.5  ms 500.0\n", "throughput", {"a 8": [2.5e12]}),
        ("a n=8: 1.5 s, n=16: 2.5 s\n", "time", {"a 8": [1.5], "a 16": [2.5]}),
        (
            "1. b - duration 1h00m30s\n2. a - duration 2m05s\n",
            "duration",
            {"b": [3630], "a": [125]},
        ),
        ("a 12.50% 300 calls 2 s\nb 7.25% 280 calls 1 s\n", "time", {"a": [2], "b": [1]}),
        (
            "serial: 1.04858e+06, time: 9 s\nsplit: 1.04858e+06, time: 2 s\n",
            "time",
            {"serial": [9], "split": [2]},
        ),
        ("| a | 2 s | 1.5% |\n| b | 3 s | 0.5% |\n", "time", {"a": [2], "b": [3]}),
        ("a: 2 s\nb: OOM\n", "time", {"a": [2], "b": ["failed: OOM"]}),
        ("a: 1500 毫秒, 2.5 token/s\n", "time", {"a": [1.5]}),
        ("a: 2.5 tokens-per-sec\n", "throughput", {"a": [2.5]}),
        ("a: elapsed 2 s, bandwidth 2.5\nGB/s\n", "bandwidth", {"a": [2.5e9]}),
        ("a = 2.5 GFLOPS\nb = 1.5 GIOPS\n", "throughput_rate", {"b": [1.5e9]}),
        ("a: 2.5 s = 4.0 GB/s\n", "time", {"a": [2.5]}),
        ("Elapsed time is 2.5\n", "elapsed_time", {"benchmark": [2.5]}),
        ("ping min/max = 1.5/2.5 s\n", "ping_max", {"benchmark": [2.5]}),
        ("ways:  plain  tiled\nsize 4 GB/s: 1.5 2.5\n", "bandwidth_tiled", {"benchmark": [2.5e9]}),
        ("time: 2 s\ntime delta vs last: -0.5 s\n", "time", {"benchmark": [2]}),
    ],
)
def test_a_name_holds_no_value_rank_share_or_count(text, metric, expected):
    assert clean(text).of(metric, "n") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "big\n half\n  a: 1 s\n full\n  a: 2 s\nsmall\n half\n  a: 3 s\n full\n  a: 4 s\n",
            {"a big, half": [1], "a big, full": [2], "a small, half": [3], "a small, full": [4]},
        ),
        (
            "- warm step = 8\na: 1 s\n- cached\na: 2 s\n",
            {"a warm step = 8": [1], "a cached": [2]},
        ),
        (
            "Run 1: plain\na: 1 s\nRun 2: tiled\na: 2 s\n",
            {"a Run 1: plain": [1], "a Run 2: tiled": [2]},
        ),
        ("step 1 a: 1 s\nsaved the weights\nstep 2 a: 2 s\n", {"a": [1, 2]}),
    ],
)
def test_the_text_above_keeps_rows_apart_unless_they_are_counted(text, expected):
    assert clean(text).of("time", "section") == expected


def test_a_change_in_a_wrapped_sentence_is_read_if_nothing_else_is():
    sentence = (
        "The loader no longer copies each tile, and that takes the warm start from\n9 s to 4 s.\n"
    )
    found = clean(sentence)
    assert (found.formats, [row.value for row in found.rows]) == (["sentences"], [9, 4])
    beside = read(f"cold start: 20 s\n\n{sentence}")
    assert "2 numbers that look like results were not read" in beside.warnings[0]
    both = read(f"cold start: 20 s\n\n{sentence}", settings=beside.remedies[0])
    assert sorted(row.value for row in both.rows) == [4, 9, 20]


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("It takes 9 s on the laptop, but it is only 4 s on the server.\n", "taken from sentences"),
        ("a: 2 s vs 3 s\n", "is taken as the baseline"),
        ("a: 1.5-1.8 ms\nb: 2 ms\nc: 3 ms\n", "not read"),
        ("a  2.5 ms  123.456\nb  3.5 ms  234.567\n", "not read"),
        ("gemm: 4 s -> 2 s\nscan: 3 s\n", "name no side"),
        ("gemm 1.234\nscan 2.345\n\nwall time: 9 s\n", "not read"),
    ],
)
def test_an_irregular_reading_is_doubted(text, doubt):
    assert doubt in read(text).warnings[0]


@pytest.mark.parametrize(
    ("text", "metric", "expected"),
    [
        ("a 4 s 2 s 2.0x\n", "time", {"a before": [4], "a after": [2]}),
        ("gemm:  1.5\nscan:  2.5\n", "value", {"gemm": [1.5], "scan": [2.5]}),
        ("gemm: 1.5x\nscan: 2.5x\n", "speedup", {"gemm": [1.5], "scan": [2.5]}),
    ],
)
def test_the_first_printed_command_reads_nameless_numbers(text, metric, expected):
    assert clean(text, settings=read(text).remedies[0]).of(metric, "variant") == expected


def test_a_first_number_before_a_loss_counts_steps():
    found = clean("1 9.5 s, loss 2.875\n2 9.25 s, loss 2.625\n")
    assert found.of("time", "n") == {"benchmark": [9.5, 9.25]}


def test_what_stands_before_a_repeat_is_a_setting_whatever_its_name():
    text = "".join(
        f"tcp bandwidth={cap} repeat={turn}: {cap}.{turn} tokens/s\n"
        for cap in (2, 4)
        for turn in (1, 2)
    )
    assert clean(text).of("throughput", "bandwidth") == {"tcp 2": [2.1, 2.2], "tcp 4": [4.1, 4.2]}


def test_stages_of_the_work_are_no_sides():
    found = clean("pre time: 1 s\nmodel time: 2 s\npost time: 3 s\n")
    assert [(row.case.params, row.value) for row in found.rows] == [("{}", 1), ("{}", 2), ("{}", 3)]


def test_pairs_side_by_side_are_cases():
    found = clean("Time (s):\n  8  12.5 -> 11.5    16  14.5 -> 13.5\n")
    assert found.of("time", "variant") == {
        **{"8 before": [12.5], "8 after": [11.5]},
        **{"16 before": [14.5], "16 after": [13.5]},
    }


def test_a_sides_list_of_rates_is_its_samples():
    found = clean("main: 1.5 B/s, 2.5 B/s, 2.0 B/s\nthis PR: 3.5 B/s, 4.5 B/s, 4.0 B/s\n")
    assert found.of("bandwidth", "variant") == {
        "benchmark main": [1.5, 2.5, 2],
        "benchmark this PR": [3.5, 4.5, 4],
    }


def test_criterions_estimates_are_read_among_its_progress():
    text = """\
    Finished `bench` profile [optimized] target(s) in 0.89s
     Running benches/scan.rs (target/release/deps/scan-1a2b)
Benchmarking scan/8: Warming up for 3.0000 s
Benchmarking scan/8: Collecting 100 samples in estimated 5.1000 s (45k iterations)
scan/8                  time:   [1.4000 ms 1.5000 ms 1.6000 ms]
"""
    assert clean(text).of("time") == {"scan/8": [0.0015]}
