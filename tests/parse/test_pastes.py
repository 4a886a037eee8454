"""Made-up inputs, shaped as people paste them, with model-labelled answers."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from benchloom.analysis import analyse, load_study, load_variants
from benchloom.cli.main import main
from tests.parse.reads import clean, read
from tests.support import write

FOLDER = Path(__file__).parent / "pastes"

# Words of a case, its metric, and its value in each variant, the baseline first.
COMPARED = {
    "sides-pooled-1": ("serving", "throughput", {"Before": 500, "After": 800}),
    "sides-pooled-2": ("pp512", "throughput", {"master": 2000, "PR": 3000}),
    "sides-pooled-3": ("all_gather in-place", "time", {"Before": 1e-4, "After": 6.4e-5}),
    "sides-pooled-4": ("cudaLaunchKernel", "host_time_self", {"Before": 0.008, "After": 0.005}),
    "verdict-as-failure-1": ("F32 2^12", "time", {"Ref": 2e-5, "Cmp": 1.5e-5}),
    "sides-in-rows-1": ("small", "latency", {"Before": 0.0025, "After": 0.002}),
    "sides-in-rows-2": ('"length": 100', "time", {"Before": 0.00031, "After": 0.00027}),
    "sides-in-columns-1": ("pp512", "throughput", {"master": 2010.5, "PR": 2412.6}),
    "sides-in-columns-2": ("blur", "time", {"Library (Baseline)": 0.0124, "Custom": 0.0062}),
    "sides-in-columns-3": ("mix", "time", {"eager": 4.05e-5, "compile": 2.03e-5, "triton": 8.1e-6}),
    "sides-in-columns-4": ('"n": 16', "time", {"vendor": 7.15e-6, "ours": 6.31e-6}),
    "sides-in-columns-5": ("pp512", "throughput", {"master": 2010.5, "PR": 2412.6}),
    "sides-in-columns-6": ("512", "bandwidth", {"Torch": 30.1e9, "Triton": 36.25e9}),
    "long-form-unit-1": ("gate", "speed", {"stock": 0.000502, "fused": 0.000251}),
    "untitled-triton-1": ('"rows": 8, 256', "value", {"Torch": 14.25, "Custom": 6.125}),
    "unread-2": ("", "throughput", {"Naive": 1.05e13, "Tiled": 4.05e13}),
}
# The same of two files.
PAIRED = {
    "calls-headline-1": ("relax_grid", "device_time_self", 0.0040004, 0.0080008),
    "measured-as-param-1": ("pp1024", "first_token", 0.41, 0.82),
    "measured-as-param-2": ("otter", "latency", 0.0125, 0.0255),
    "measured-as-param-3": ("./render", "time", 2.41, 1.21),
}
READ = [
    ("wrong-advice-1", "otter", "throughput_tuned", 120.5),
    ("wrapped-name-1", "sweep_tiles <float>", "sum", 9.03e-5),
    ("wrapped-name-1", "sweep_tiles <half>", "sum", 3.015e-5),
    ("nvprof-1", "smooth_grid", "device_time_self", 0.03),
    ("nvprof-1", "fold_rows", "device_time_self", 0.008),
    ("nvprof-1", "memcpy", "device_time_self", 0.002),
    ("long-form-unit-1", "fused", "memory", 64.5e6),
    ("measured-as-param-1-after", "pp1024", "throughput", 450),
    ("nested-json-1", "blur.py", "mean", 1.25),
    ("nested-json-1", "margin_loss.py", "mean", 3.5),
    ("nested-json-1", "mix.py", "mean", 7.75),
    ("nvbench-markdown-1", "4096", "time", 1.025e-5),
    ("false-cause-1", "stir_cells", "total_time", 0.003),
    ("unread-1", "", "throughput", 400),
    ("unread-1", "", "time", 0.00245),
    ("unread-3", "SCALE f32", "time", 2e-5),
    ("unread-4", "flip Forward", "time", 1.725e-5),
    ("unread-5", "stir_cells", "time", 2.15e-5),
    ("unread-6", "./render --fast", "time", 2.4),
    ("unread-7", "", "time", 4.25e-5),
    ("unread-8", "", "throughput", 250.5),
    ("unread-9", "tile_a", "time", 2e-5),
    ("unread-10", "", "throughput", 640),
    ("unread-11", "stir_cells", "device_time_self", 5.2e-5),
    ("cut-character-1", "copy", "time", 1.25e-5),
    ("cut-character-2", "copy", "time", 1.25e-5),
]


def path(stem):
    (found,) = FOLDER.glob(f"{stem}.*")
    return found


def sides(stem):
    return [path(f"{stem}-before"), path(f"{stem}-after")]


def rows(table, words, metric):
    columns = [name for name in ("variant", "subject", "phase", "params") if name in table]
    names = table[columns].astype(str).agg(" ".join, axis=1)
    has_words = [all(word in name for word in words.split()) for name in names]
    return table[(table["metric"] == metric).to_numpy() & has_words]


@pytest.mark.parametrize("stem", COMPARED)
def test_the_sides_within_a_file_are_compared(stem):
    words, metric, values = COMPARED[stem]
    results = analyse(load_study(path(stem)))
    found = rows(results.summary, words, metric)
    found = found[found["phase"] == "fwd"] if stem == "unread-2" else found
    assert dict(zip(found["variant"], found["value"], strict=True)) == pytest.approx(values)
    assert (len(found), results.baseline.name) == (len(values), next(iter(values)))
    assert set(results.comparisons["verdict"]) <= {"unreplicated", "same"}
    assert "error" not in set(results.problems["severity"])


@pytest.mark.parametrize("stem", PAIRED)
def test_two_files_match(stem):
    words, metric, before, after = PAIRED[stem]
    (row,) = rows(analyse(load_variants(sides(stem))).comparisons, words, metric).itertuples()
    assert (row.baseline_value, row.candidate_value) == pytest.approx((before, after))


@pytest.mark.parametrize(("stem", "words", "metric", "value"), READ)
def test_a_value(stem, words, metric, value):
    study = load_study(path(stem))
    assert list(rows(study.measurements, words, metric)["value"]) == pytest.approx([value])
    assert "error" not in set(study.problems["severity"])


@pytest.mark.parametrize(
    ("stem", "subject"), [("incorrect-as-ok-1", "tile_a"), ("measured-as-param-2", "heron")]
)
def test_what_broke_trips_the_gate(stem, subject):
    gate = ["--fail-on", "broke", "--unreplicated-threshold", "0.1"]
    done = CliRunner().invoke(main, ["compare", *map(str, sides(stem)), *gate])
    assert done.exit_code == 1
    assert subject in done.stderr


def test_time_leads_and_never_calls():
    done = CliRunner().invoke(main, ["compare", *map(str, sides("calls-headline-1"))])
    assert "calls" not in done.stdout.replace("calls-headline", "").partition("\n\n")[0]
    assert "8.0008 ms" in done.stdout or "8 ms" in done.stdout


def test_a_time_of_any_name_comes_before_calls():
    done = CliRunner().invoke(
        main, ["compare", "-"], input="name,calls,total_us\na,10,90.5\nb,2,3.5\n"
    )
    assert "calls" not in done.stdout.partition("\n")[0]
    assert "90.5" in done.stdout.partition("\n")[0]


def test_advice_never_points_the_wrong_way():
    study = load_study(path("wrong-advice-1"))
    assert "better: lower" not in "".join(study.problems["message"])
    assert set(rows(study.measurements, "", "throughput_tuned")["better"]) == {"higher"}


def test_a_second_table_of_the_same_width_keeps_its_own_header():
    found = read("op,time_ms,memory_mb\ngemm,1.5,20\n\nop,n=8,n=16\ngemm,2.5,3.5\n")
    assert found.of("time") == {"gemm": [0.0015]}
    assert found.of("value", "n") == {"gemm 8": [2.5], "gemm 16": [3.5]}


def test_a_footnote_after_a_bold_value_is_no_part_of_it():
    found = clean("| op | time |\n| --- | --- |\n| gemm | **2 s**** |\n| scan | 3 s |\n")
    assert found.of("time") == {"gemm": [2], "scan": [3]}


def test_a_space_after_each_comma_changes_no_sweep():
    found = clean("op, bs=1 (ms), bs=8 (ms)\ngemm, 1.5, 9.5\n")
    assert found.of("time", "bs") == {"gemm 1": [0.0015], "gemm 8": [0.0095]}


def test_the_csv_is_utf_8_in_any_locale(tmp_path):
    path = write(tmp_path / "times.csv", "op,time_ms\nZoë,1.5\n")
    printed = CliRunner(charset="ascii").invoke(main, ["read", str(path), "--csv"])
    assert ",Zoë,".encode() in printed.stdout_bytes


def test_a_table_in_html_is_read_with_its_spanned_cells():
    text = """<table>
  <tr><th rowspan="2">op</th><th colspan="2">time (ms)</th></tr>
  <tr><th>before</th><th>after</th></tr>
  <tr><td><b>gemm</b></td><td>2.5</td><td>1.5</td></tr>
  <tr><td>a &amp; b</td><td>4.5</td><td>3.5</td></tr>
</table>
"""
    assert clean(text).of("time", "variant") == {
        **{"gemm before": [0.0025], "gemm after": [0.0015]},
        **{"a & b before": [0.0045], "a & b after": [0.0035]},
    }


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<del>10</del>25", {"a": [25], "b": [2]}),
        ("100<sup>1</sup>", {"b": [2]}),
        ("<div>10</div><div>120</div>", {"b": [2]}),
        ("<![x 1", {"b": [2]}),
    ],
)
def test_tags_in_a_cell_never_join_digits(cell, expected):
    rows = (("op", "time (s)"), ("a", cell), ("b", "2"))
    text = "\n".join(f"<tr><td>{name}</td><td>{value}</td></tr>" for name, value in rows)
    found = read(f"<table>\n{text}\n</table>\n")
    assert found.of("time") == expected
    assert bool(found.errors) == ("a" not in expected)
