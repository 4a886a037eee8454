"""Inputs of the kinds that were once misread, with model-labelled answers."""

import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchloom.analysis import analyse, load_study
from benchloom.cli.main import main
from tests.parse.reads import clean
from tests.support import write

FOLDER = Path(__file__).parent / "readings"
LOWER, HIGHER = "lower", "higher"

# A metric, its direction, and its values in base units by variant, the baseline first.
VALUES = [
    ("unit-from-neighbour.json", "query_throughput", HIGHER, [41.5]),
    ("unit-from-neighbour.json", "token_throughput", HIGHER, [5310]),
    ("unit-from-neighbour.json", "query_latency", LOWER, [0.192]),
    ("success-word.csv", "solve_time", LOWER, {"before": [0.081, 0.64], "after": [0.0525, 0.333]}),
    ("numbered-matrix.log", "bandwidth", HIGHER, [12.06e9, 23.92e9, 24.81e9, 25.37e9]),
    ("numbered-matrix.log", "latency", LOWER, [655.1e-9]),
    ("nested-results", "bandwidth", HIGHER, {"before": [181e9], "after": [152e9]}),
    ("nested-results", "latency", LOWER, {"before": [21e-5, 74e-5], "after": [26e-5, 93e-5]}),
    ("value-as-name.md", "time", LOWER, {"main": [9.14025e-3], "This PR": [6.0227e-3]}),
    ("value-as-name.md", "cpu_time", LOWER, {"main": [212.48e-6], "This PR": [215.93e-6]}),
    (
        "sides-not-seen.md",
        "bandwidth",
        HIGHER,
        {"not pinned": [3.1e9, 6.4e9], "pinned": [11.6e9, 24.2e9]},
    ),
    ("duplicate-states", "time", LOWER, {"before": [4e-5], "after": [4e-5, 16e-5]}),
    ("training-steps.log", "time", LOWER, [2.1392, 2.1549, 2.1716, 2.2104]),
    ("asv-results.json", "time", LOWER, [0.0375, 0.0412]),
    ("key-value-rows.csv", "wall_time", LOWER, [33.6]),
    ("key-value-rows.csv", "throughput", HIGHER, [1.786]),
    ("key-value-rows.csv", "median_time", LOWER, [0.552]),
    (
        "unit-in-caption.md",
        "bandwidth",
        HIGHER,
        {"Before": [410.25e9, 688.5e9], "After": [455.75e9, 802.125e9]},
    ),
    ("statistics-columns.csv", "reply_latency", LOWER, [0.9055]),
    ("statistics-columns.csv", "decode_throughput", HIGHER, [63.8]),
    ("trainer-summary.json", "time", LOWER, [845.25]),
    (
        "release-against-main.md",
        "latency",
        LOWER,
        {"v1.4.2": [0.0195, 0.044], "main": [0.01225, 0.0265]},
    ),
    (
        "sizes-as-metrics.txt",
        "bandwidth",
        HIGHER,
        {"Before": [310.5e9, 720e9, 845.5e9], "After": [290e9, 801.5e9, 910e9]},
    ),
    (
        "prose-as-side.md",
        "time",
        LOWER,
        {"blur(img)": [7.1e-3, 8.4e-3], "blur_fused(img)": [3.2e-3, 9.9e-3]},
    ),
    ("no-header.md", "time", LOWER, {"main": [3.264e-6, 7.52e-6], "PR": [3.2e-6, 6.112e-6]}),
    (
        "repeated-heading.md",
        "tile_rate",
        HIGHER,
        {"old": [310e12, 404e12], "new": [352e12, 431e12]},
    ),
    ("thousands.md", "time", LOWER, {"Before": [1.84, 3.215], "After": [1.702, 3.33]}),
    (
        "arrow-chain.md",
        "runtime",
        LOWER,
        {"before": [298, 412], "after 1": [251, 366], "after 2": [255, 359]},
    ),
]


def run(*words, **given):
    return CliRunner().invoke(main, list(map(str, words)), **given)


@pytest.mark.parametrize(("name", "metric", "better", "expected"), VALUES)
def test_the_values_are_read(name, metric, better, expected):
    study = load_study(FOLDER / name)
    rows = study.measurements[study.measurements["metric"] == metric]
    found = {key: sorted(own["value"]) for key, own in rows.groupby("variant", observed=True)}
    if isinstance(expected, list):
        expected = {next(iter(found)): expected}
    assert found == {key: pytest.approx(values) for key, values in expected.items()}
    assert set(rows["better"]) == {better}
    assert set(study.measurements["status"]) == {"ok"}
    assert set(study.problems["severity"]) <= {"warning"}
    assert set(study.problems["kind"]) <= {""}
    if len(expected) > 1:
        results = analyse(study)
        assert results.baseline.name == next(iter(expected))
        assert set(results.summary["samples"]) == {1}
        assert "removed" not in set(results.comparisons["verdict"])


@pytest.mark.parametrize(
    ("name", "metrics"),
    [
        ("training-steps.log", {"time", "throughput"}),
        ("asv-results.json", {"time"}),
        ("key-value-rows.csv", {"wall_time", "throughput", "median_time"}),
    ],
)
def test_settings_are_no_results(name, metrics):
    assert set(load_study(FOLDER / name).measurements["metric"]) == metrics


def test_different_processors_are_named():
    done = run("compare", FOLDER / "different-processors")
    assert "different processors (Acme Falcon 32 → Acme Heron 16)" in done.stdout


@pytest.mark.parametrize(
    ("name", "slower"),
    [
        ("setting-as-metric", "keep=0.875: time ×1.88"),
        ("setting-in-brackets", "m=8192, n=1024: time ×2.0"),
        ("values-by-shape", "level=3: latency ×2.0"),
    ],
)
def test_a_regression_of_one_case_trips_the_gate(name, slower):
    done = run("compare", FOLDER / name, "--fail-on", "worse,broke")
    assert (done.exit_code, slower in done.stderr, "3 cases" in done.stdout) == (1, True, True)


def test_the_reading_follows_the_answer():
    text = "Intro\n\n| m | main (us) | PR (us) |\n|-|-|-|\n| 8 | 2.5 | 2.0 |\n| 16 | 4.5 | 3.0 |\n"
    done = run("compare", "-", input=text + "\nsetup took 3.5 s\n")
    assert done.stdout.split("\n\n")[1] == (
        "Read as: sides main → PR; 2 cases by m; time in µs, lower is better; lines 5–6; "
        "1 number not read (line 8)."
    )
    assert "1 number that looks like a result was not read" in done.stderr


def test_a_tools_own_format_is_no_guess():
    assert "Read as" not in run("compare", FOLDER / "different-processors").stdout


def test_explain_gives_each_role_and_its_rule():
    text = "op,keep,old (ms),new (ms),gain\na,0.875,4.0,2.0,2.0x\n"
    text += "\nIt was 4 ms and it is 2 ms.\nx 1.5 ms\n"
    lines = [
        " ".join(line.split())
        for line in run("read", "-", "--explain", input=text).stdout.split("\n")
    ]
    assert lines[1:9] == [
        "column, line 1 op subject its heading",
        "column, line 1 keep param it could be a setting, and stands to the left of the results",
        "column, line 1 old (ms) metric time of side old 'gain' is worked out from it",
        "column, line 1 new (ms) metric time of side new 'gain' is worked out from it",
        "column, line 1 gain ratio it is worked out from 'old (ms)' and 'new (ms)'",
        "line 4 It was 4 ms and it is 2 ms. ignored a sentence",
        "line 5 x 1.5 ms unread no reader took the line",
        "line 2 result a row of the format table",
    ]


def pasted(done, when):
    """The outcome of the command that is printed after these words."""
    (line,) = (line for line in done.stderr.splitlines() if line.startswith(f"  {when}: "))
    return run(*shlex.split(line.partition(": ")[2])[1:])


@pytest.mark.parametrize(
    ("text", "when", "said"),
    [
        ("op;time (ms)\na;1,250\n", "if it is the comma", "1.25 ms"),
        ("op;time (ms)\na;1,250\n", "if the decimal mark is the point", "1.25 s"),
        ("op,before,after\na,120,100\n", "if lower is better", "value with no unit, lower is"),
        (
            "op,'a, b' (ms),c (ms)\nx,1.5,2.5\n".replace(",", "|").replace("a|", "a,"),
            "if they are not",
            "a_b in ms",
        ),
        (
            "gemm 8 took 1.5\nscan 8 took 2.5\n",
            "to read such lines, if lower is better",
            "2 cases by name",
        ),
    ],
)
def test_a_printed_command_corrects_the_reading(tmp_path, text, when, said):
    done = pasted(run("compare", write(tmp_path / "my file.txt", text)), when)
    assert (done.exit_code, said in done.stdout) == (0, True), done.output


def test_cases_that_differ_in_an_outcome_are_paired_by_the_printed_command(tmp_path):
    rows = "op,num_iters,time_s\na,{},{}\n"
    old = write(tmp_path / "old.csv", rows.format(15, 2.0))
    new = write(tmp_path / "new.csv", rows.format(11, 1.0))
    assert "2 s → 1 s" in pasted(run("compare", old, new), "to compare them anyway").stdout


def test_a_metric_with_no_direction_is_pointed_out_beside_others(tmp_path):
    done = run("compare", write(tmp_path / "a.csv", "op,time_ms,score,count\na,1.5,0.75,12\n"))
    assert "which way is better for score\n" in done.stderr
    assert "score with no unit, higher is better" in pasted(done, "if higher is better").stdout


def test_outcomes_that_split_trials_are_settled_by_one_command(tmp_path):
    rows = "".join(f"{m},{t},{t * 7 + 1},{t * 90},2.{t}\n" for m in "ab" for t in (1, 2, 3))
    path = write(tmp_path / "a.csv", f"model,trial,steps,tokens,time_s\n{rows}")
    assert "2 cases by name, with up to 3 samples" in pasted(run("compare", path), "if not").stdout


def test_a_guess_stops_a_gate_until_a_flag_settles_it(tmp_path):
    rows = "op,time_ms,status\na,{},DRAINED\n"
    files = [
        write(tmp_path / f"{side}.csv", rows.format(t)) for side, t in (("old", 2.5), ("new", 2.51))
    ]
    done = run("compare", *files, "--fail-on", "broke")
    assert done.exit_code == 2
    assert pasted(done, "if it is no failure").exit_code == 0


def test_a_log_of_which_most_numbers_are_left_is_refused():
    done = run("read", "-", input="total time: 9 s\n" + "1.5 2.5 3.5\n" * 2)
    assert (
        done.exit_code,
        "6 numbers that look like results were not read (lines 2–3)" in done.stderr,
    ) == (2, True)


@pytest.mark.parametrize("flag", ["keep", "keep:rol=param", "keep:role=knob", "t:unit=jiffies"])
def test_a_bad_column_flag_is_refused(flag):
    done = run("read", "-", "--column", flag, input="op,time_ms\na,1.5\n")
    assert (done.exit_code, "--column" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("n|A|B|speedup", "8|120|80|1.5", ("A", "B", "none")),
        ("n|tiled (ms)|plain (ms)|speedup", "8|2.0|3.0|1.5x", ("plain", "tiled", "lower")),
        ("n|tiled (GB/s)|plain (GB/s)|speedup", "8|3.0|2.0|1.5x", ("plain", "tiled", "higher")),
        ("n|main|PR|speedup", "8|2.0|3.0|1.5x", ("main", "PR", "higher")),
        ("n|main|PR|speedup", "8|3.0|2.0|1.5x", ("main", "PR", "lower")),
    ],
)
def test_the_authors_arithmetic_gives_sides_baseline_and_direction(tmp_path, header, row, expected):
    study = load_study(write(tmp_path / "paste.md", f"{header}\n{row}\n"))
    (found,) = analyse(study).comparisons.itertuples()
    assert (found.baseline, found.candidate, found.better) == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "op|Fwd CUDA (us)|Fwd CPU (us)|Speedup|Bwd CUDA (us)|Bwd CPU (us)\na|2|9|4.5x|4|30\n",
            "sides CPU → CUDA; 1 case",
        ),
        (
            "|-|a|b|\n|-|-|-|\n|main|9.5 ms / step|8 ms / step|\n|PR|7 ms / step|6 ms / step|\n",
            "sides main → PR; 2 cases by name; time in ms/step",
        ),
        ("a\nTPOT: 4 ms -> 2 ms\nITL: 8 ms -> 6 ms\nb\nTPOT: 3 ms\n", "sides before → after;"),
        (
            "metric,value,unit\n" + "host,box,\n" * 9 + "decode,45.5,tok/s\n",
            "1 case; decode in tok/s",
        ),
        (
            "n|old|new\n8|2 ms|1 ms\n\nLarge:\nm|baseline|PR\n9|4 ms|3 ms\n",
            "sides old → new; 2 cases",
        ),
        (
            "config|fwd base|fwd this|Δ\na|10 us|8 us|-20%\nb|5 us|4 us|-20%\n",
            "sides base → this; 2",
        ),
        ("op|before|after|saved\na|3 ms|1 ms|2 ms\n", "sides before → after; 1 case"),
        ("copy_first_dim: 25.5 GB/s\n", "1 case; bandwidth in GB/s"),
        ("1.5s call test_a\n1.6s call test_b\n", "2 cases by name"),
        ("time: 1.5 s (cold)\ntime: 1.4 s (warm)\n", "2 cases by remarks"),
        ("op|latency p50 / p99 (ms)\na|1.5 / 2.5\n", "latency_p99 in ms"),
        ("P50 / P99 (ms)\n\nop|n=1|n=8\n-|-|-\na|1.5 / 2.5|3.5 / 4.5\n", "2 cases by n; p50 in ms"),
        ("step 1: 2.5 s\nstep 2: 2.4 s\n" * 2, "2 cases by part"),
        ("op|v1.2 (ms)|v1.3 (ms)\na|2.5|1.5\n", "sides v1.2 → v1.3"),
        ("op|time/iter|time/iter\na|2.5 ns|1.5 ns\n", "sides 1st → 2nd"),
        ("op|ref|with_mem|new|vs ref|vs with_mem\na|4 s|3 s|2 s|2x|1.5x\n", "ref → "),
        ("op|fp16 eager (s)|fp16 fused (s)|fp16 online (s)\na|3|2|1\n", "fused and online"),
        ("op|before|after\na|100|125 tok/s, +25%\n", "sides before → after; 1 case"),
        ("op|old: solve s / peak GiB|new: solve s / peak GiB\na|2.5 / 8|1.5 / 6\n", "peak in GiB"),
        ("op|A (b,h,d)|B (h,b,d)|ratio\na|3 us|2 us|1.5\n", "time in us"),
        ("op|bs=1 (ms)|bs=8 (ms)\na|1.5|2.5\n", "2 cases by bs"),
        ("op,baseline_tps,draft_tps\na,20.5,30.5\n", "sides baseline → draft"),
        ("op,predicted_per_second\na,20.5\n", "higher is better"),
        ("op|metric|A100|H100\na|time (ms)|2.5|1.5\n||mem (MB)|9|8\n", "1 case; time in ms"),
        ("```name=old\nop|ms\na|2.5\n```\n```name=new\nop|ms\na|1.5\n```\n", "old → new"),
        ('{"opt": {"gpu": 0}, "fwd_ms": [1.5, 1.6], "bwd_ms": [2.5, 2.6]}', "up to 2 samples"),
        (
            "   n       Time, us        Rate, GB/s\n       avg    max     avg    max\n"
            "   8   1.5    2.5     3.5    4.5\n",
            "time_avg in µs",
        ),
        ("op|rate (tok/s)|power (peak)\na|2.5|250W\n", "power_peak in W"),
        ("w/ pool:\nop|ms\na|1.5\n\nw/o pool:\nop|ms\na|2.5\n", "sides without → with"),
        ("op|old|new|delta\na|12,500ms|12,520ms|+20ms (+0.2%)\n", "12.5 s"),
        ("percentile|speedup\n10%|1.1x\n90%|2.5x\n", "2 cases by percentile"),
        ("run1 pp 318.2 tok/s\nrun2 pp 310.4 tok/s\n", "pp in tok/s"),
        ("op,op_iter,time_s\na,0,1.5\na,1,1.6\na,2,1.5\n", "1 case, with up to 3 samples"),
        ('{"op": "a", "metrics": {"time_ms": 1.5}, "resources": {"mem_mb": 2.5}}', "1 case;"),
        ("a 4 ms (main) -> 3 ms (tuned) -> 2 ms (PR)\n", "sides main → "),
        ("Per step this cut 8.5 to 7.5 ms.\nIt took 9 ms and then 8 ms in all.\n", "8.5 ms → 7.5"),
        (
            "Load (tok/s · p95 latency)\n\nop|old|new\n-|-|-\na|18 · 2.5s|45 · 1.5s\n",
            "18 /s → 45 /s",
        ),
        ("op|rate (tok/s)\na|7.5 (fastest)\nb|4.5§\n", "2 cases by name"),
        ("op|GFLOP/s|% cuBLAS|occupancy|error\na|61.5|1.5|98.5%|0.25\n", "Read as: 1 case;"),
        ("n|TTFT (ms)||\n-|-|-|\n||Avg|P99\n8|1.5|2.5\n", "ttft_p99 in ms"),
        ("gemm: items_per_second=1.25M/s\n", "1.25 M/s"),
        ("frame,ms\n1,1.5\n2,1.6\n3,1.5\n", "1 case, with up to 3 samples"),
        ("op|time new (old)\na|1.5 ms (2.5 ms)\n", "sides old → new"),
        ("op|before|after\na|2.5|1.5\n\nAll times in ms.\n", "in ms, lower"),
        ("op,a_ms,b_ms,a_ms-b_ms\nx,2.5,1.5,1.0\ny,4.5,1.5,3.0\n", "sides a → b; 2 cases"),
        ("        old    new\nsum a   2.5ms  1.5ms\nsum b   4.5ms  3.5ms\n", "old → new; 2 cases"),
        (
            "    before    after   ratio\n  [1a2b3c] [4d5e6f]\n    <main>    <fix>\n"
            "+    2.0ms    3.0ms    1.50  b.time_x('a', 1)\n"
            "-    4.0ms    2.0ms    0.50  b.time_y('a', 1)\n",
            "sides before → after; 2 cases",
        ),
        ("a/1   1.83ns ± 0%\nb/1   2.63ns ±11%\n", "2 cases by name; time in ns"),
        ("a/1  26.5ns ±13%  21.5ns ±16%  -18.87%  (p=0.000 n=15+15)\n", "26.5 ns → 21.5 ns"),
        ("old:\n1min ± 9 ms per loop\nnew:\n6 s ± 5 ms per loop\n", "−90"),
        ("fwd: 2.5 ms (CPU), 1.5 ms (CUDA)\n", "fwd_cuda in ms"),
        ("Before: 1500\nAfter: 1200\n", "sides Before → After"),
        ("**Before: 15.5s/it**\n**After: 9.5s/it**\n", "sides Before → After; 1 case"),
        ("latency(ms): P50: 5.5\nlatency(ms): P90: 6.5\n", "latency_p90 in ms"),
        ("took 2.5 s (13.5 sentences/s, 350.5 tokens/s)\n", "throughput_of_tokens in"),
        ("op|previous|new\na|7.6|27.0\nb|25.4|35.9\n", "sides previous → new"),
        (
            "op   Time(ms)   GFLOPSBandwidth(GB/s)\nlong_name   1.5   2.5   3.5\n",
            "bandwidth in GB/s",
        ),
        (
            "||Time|(ms)|Memory|(MiB)|\n|-|-|-|-|-|\n|n|old|new|old|new|\n|1|2.5|1.5|9|8|\n",
            "time in ms",
        ),
        (
            "n,ok,lost,avg_heat,max_heat,hits_delta,latency\n1,1,0,5.25,6.25,3,1.5\n",
            "1 case; latency",
        ),
        ("op|RSS MB (% change)\na|4535 (-0.1%)\n", "rss in MB, lower"),
        ("Name (time in us)|Mean|Max\na|1.5|2.5\n", "mean in µs"),
        (
            "Benchmark  Cnt   Score    Error   Units\na.dot        5  12.345 ±  0.123  ops/us\n",
            "ops/us",
        ),
        ("op,Tokens / Sec mean\na,138.5\n", "higher is better"),
        ("## Speed (tok/s)\nn|a1|b2|c3|c3 vs a1\n8|4.0|3.5|3.0|-25%\n", "a1 → b2 and c3"),
        ("Was\na/x    25 us\nb/x    35 us\n\nNow\na/x    15 us\nb/x    30 us\n", "Was → Now; 2"),
        ("old: 0.5 seconds (2.5 M allocations: 13.5 MiB, 5.5% gc time)\n", "memory in MiB"),
    ],
)
def test_layouts(text, said):
    assert said in run("compare", "-", input=text).stdout


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("op,ms,score\na,1.5,80.5\n", "op,ms,score\na,1.5,40.5\n", "'score' has changed"),
        ("op,time_ms\na,1.5\n", "op,time_ms\na,1.5\n\nscan: 9.5 ms\n", "not read"),
        ("op,time_ms\n" + "a,1.5\n" * 3, "op,time_ms\na,1.5\na,1.5\na,3.5\n", "differ widely"),
    ],
)
def test_a_gate_stops_at_what_a_reading_may_hide(tmp_path, before, after, cause):
    paths = write(tmp_path / "before.csv", before), write(tmp_path / "after.csv", after)
    done = run("compare", *paths, "--fail-on", "worse")
    assert (done.exit_code, cause in done.output) == (2, True)


@pytest.mark.parametrize("marks", [("✅", "❌"), ("OK", "FAILED (max error 0.3)")])
def test_marks_after_the_results_are_checks(marks):
    text = f"op|time (ms)|outputs\na|1.5|{marks[0]}\nb|2.5|{marks[1]}\n"
    assert clean(text).of("accuracy").keys() == {"a", "b"}


def test_results_pasted_beside_a_tools_output_are_not_left_in_silence():
    text = "```\n2.5 s ± 1 ms per loop\n```\n\n```\nepoch time: 7.5 s\n```\n"
    assert "not read" in run("read", "-", input=text).stderr


def test_a_time_outside_the_results_of_json_is_counted():
    text = '{"meta": {"setup_ms": 4.5}, "results": [{"op": "a", "time_ms": 1.5}]}'
    assert "not read" in run("read", "-", input=text).output


def test_pasted_values_far_apart_are_not_pooled_in_silence():
    assert "differ widely" in run("read", "-", input="load took 13.5 s\nload took 2.5 s\n").stderr


def test_labels_that_are_no_sides_become_sections(tmp_path):
    text = "## unit tests\nop|time (s)\na|1.5\n## all tests\nop|time (s)\na|9.5\n"
    done = pasted(run("compare", write(tmp_path / "paste.md", text)), "if they are")
    assert ("Read as: 2 cases by section" in done.stdout, "warning" in done.stderr) == (True, False)
