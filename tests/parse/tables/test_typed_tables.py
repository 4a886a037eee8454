"""Tables as people type them, print them and save them from spreadsheets."""

import pytest

from tests.parse.reads import SAMPLES, clean, read

PLAIN = "model,batch_size,time (ms)\nbert large,8,12.5\ngpt,1024,1234.5\n"
ALIKE = {
    "tabs": PLAIN.replace(",", "\t"),
    "other headings": "Model, Batch Size, Time [ms]\nbert large, 8, 12.5\ngpt, 1024, 1234.5",
    "camel case": "Model,BatchSize,TimeMs\nbert large,8,12.5\ngpt,1024,1234.5\n",
    "columns in another order": "time_ms,model,batch_size\n12.5,bert large,8\n1234.5,gpt,1024\n",
    "thousands": 'model,batch_size,time (ms)\nbert large,8,12.5\ngpt,"1,024","1,234.5"\n',
    "a German spreadsheet": (
        "sep=;\nResults;;;\n;;;\nmodel;batch_size;time (ms);\nbert large;8;12,5;\n;;;\n"
        "gpt;1.024;1.234,5;\n"
    ),
    "a French one": "model\tbatch_size\ttime (ms)\nbert large\t8\t12,5\ngpt\t1 024\t1\u202f234,5\n",
    "a title and a note": f"On a GPU, at 1.4 GHz, warm\n\n{PLAIN}\nNote: means, 3 runs, 5 ms\n",
    "a row of units": "model,batch_size,time\n,-,[ms]\nbert large,8,12.5\ngpt,1024,1234.5\n",
    "units in cells": "model,batch_size,time\nbert large,8,12500 us\ngpt,1024,1.2345s\n",
    "a column of units": "model,batch_size,time,unit\nbert large,8,12500,us\ngpt,1024,1.2345,s\n",
    "a repeated header": PLAIN.replace("gpt", "model,batch_size,time (ms)\ngpt"),
    "pandas' index": ",model,batch_size,time_ms\n0,bert large,8,12.5\n1,gpt,1024,1234.5\n",
    "pandas' print": (
        "        model  batch_size  time_ms\n"
        "0  bert large           8     12.5\n"
        "1         gpt        1024   1234.5\n"
    ),
    "tabulate": (
        "model         batch size    time (ms)\n"
        "----------  ------------  -----------\n"
        "bert large             8         12.5\n"
        "gpt                 1024       1234.5\n"
    ),
    "boxes": (
        "┏━━━━━━━━━━━━┳━━━━━━━━━━━━┳━━━━━━━━━━━┓\n"
        "┃ model      ┃ batch_size ┃ time (ms) ┃\n"
        "┡━━━━━━━━━━━━╇━━━━━━━━━━━━╇━━━━━━━━━━━┩\n"
        "│ bert large │ 8          │ 12.5      │\n"
        "│ gpt        │ 1024       │ 1234.5    │\n"
        "└────────────┴────────────┴───────────┘\n"
    ),
    "Markdown": (
        "# Results\n\n| **model** | batch_size | time (ms) ↓ |\n|:--|--:|--:|\n"
        "| [bert large](models/bert.md) | 8 | **12.5** ± 0.1 |\n| `gpt` | 1024 | _1,234.5_ 🐌 |\n"
    ),
    "columns for people": (
        "date,model,batch_size,time (ms),notes\n"
        '3 Apr 2026,bert large,8,12.5,"warm,\nthen cold"\n04/03/2026,gpt,1024,1234.5,\n'
    ),
}


@pytest.mark.parametrize("way", ALIKE)
def test_it_reads_as_the_plain_table(way):
    found = clean(ALIKE[way])
    assert found.of("time", "batch_size") == {"bert large 8": [0.0125], "gpt 1024": [1.2345]}
    assert found.rows == clean(PLAIN).rows


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[("1.5e1", 0.015), ("15 (-16%)", 0.015), ("~15", 0.015), ("15*", 0.015)],
        *[("15 +/- 2", 0.015), ("15 ± 2 µs", 15e-6), ("1m23.5s", 83.5), ("1:01:23", 3683)],
        *[("OOM", "failed: OOM"), ("#DIV/0!", "failed: #DIV/0!"), ("NaN", "failed: NaN")],
        *[("segfault", "failed: segfault"), ("-1", "failed: -1"), ("N/A", "skipped: N/A")],
        ("", "skipped: the row has no values"),
    ],
)
def test_what_a_cell_can_hold(cell, value):
    found = clean(f"| model | time (ms) |\n|---|---|\n| a | {cell} |\n| b | 2.5 |\n")
    assert found.of("time") == {"a": [value], "b": [0.0025]}


@pytest.mark.parametrize("cell", ["<0.1", "1:23", "3 parsecs", "12 MB", "1.2.3"])
def test_a_cell_that_cannot_be_read_is_an_error_on_its_line(cell):
    found = read(f"model,time (ms)\na,{cell}\nb,2.5\nc,3.5\n")
    assert found.has_error(2, repr(cell))
    assert found.of("time") == {"b": [0.0025], "c": [0.0035]}


def test_thousands_and_millions_of_a_rate():
    assert clean("model,tok/s\na,1.5k\nb,2M\n").of("throughput") == {"a": [1500], "b": [2e6]}


@pytest.mark.parametrize(("mark", "value"), [(".", 1.52), (",", 0.00152)])
def test_a_doubtful_decimal_mark_is_never_guessed(mark, value):
    text = "model\ttime (ms)\na\t1,520\n"
    assert read(text).rows == []
    assert read(text).has_error(2, "could have a decimal mark")
    assert clean(text, settings=f'decimal: "{mark}"').of("time") == {"a": [value]}


@pytest.mark.parametrize(
    "row",
    ["Total,,6", "**Geomean**,,1.8", "Grand total,,6", "Average:,8,2", "Mean,8,2.0", "a total,,6"],
)
def test_a_row_that_sums_up_is_left_out(row):
    found = read(f"model,n,time (s)\na,8,1\nb,8,2\nc,8,3\n{row}\n".replace(",", " | "))
    assert found.of("time") == {"a": [1], "b": [2], "c": [3]}
    assert not found.parsed.problems


def test_statistics_under_numbered_runs_are_no_runs():
    found = read("run,time (s)\n1,1.5\n2,2.5\nmean,2.0\nstd,0.7\n")
    assert found.of("time") == {"benchmark": [1.5, 2.5]}


def test_operators_may_be_named_as_statistics_are():
    found = clean("op,time (s)\n__add__,1.5\nrelu,2.5\nsum,3.5\nmax,3.5\n".replace(",", "|"))
    assert found.of("time") == {"__add__": [1.5], "relu": [2.5], "sum": [3.5], "max": [3.5]}


def test_a_name_with_a_space_does_not_stand_in_for_a_blank_cell():
    found = read("model   time (ms)   mem (MB)\nc       2.5         100\na b     1.5\n")
    assert found.of("time") == {"c": [0.0025], "a b": [0.0015]}
    assert found.of("mem") == {"c": [1e8]}


def test_zeros_are_a_failure_only_where_the_whole_row_is():
    found = read("model,time (s),tok/s\na,0,0\nb,0.0,12.5\n")
    assert found.of("time") == {"a": ["failed: the row holds only zeros"], "b": [0]}
    assert "write `failed`" in found.warnings[0]


def test_merged_cells_repeat_the_one_above():
    found = read("dtype,model,time (s)\nfp16,a,1.5\n,b,2.5\nfp32,a,3.5\n,b,4.5\n")
    expected = {"a fp16": [1.5], "b fp16": [2.5], "a fp32": [3.5], "b fp32": [4.5]}
    assert found.of("time", "dtype") == expected


@pytest.mark.parametrize(
    "text",
    [
        "| model | time (s) |\n|-|-|\n| **FP16** | |\n| a | 1.5 |\n| **FP32** | |\n| a | 3.5 |\n",
        "FP16\nmodel,time (s)\na,1.5\n\nFP32\nmodel,time (s)\na,3.5\n",
        "## FP16\n| model | time (s) |\n| a | 1.5 |\n## FP32\n| model | time (s) |\n| a | 3.5 |\n",
    ],
)
def test_sections_are_not_pooled(text):
    assert read(text).of("time", "section") == {"a FP16": [1.5], "a FP32": [3.5]}


def test_tables_under_numbered_runs_are_repeats():
    text = "Run 1\nmodel,time (s)\na,1.5\n\nRun 2\nmodel,time (s)\na,3.5\n"
    assert clean(text).of("time", "section") == {"a": [1.5, 3.5]}


@pytest.mark.parametrize(
    "text",
    [
        SAMPLES["table.md"],
        "kernel,before_ms,after_ms\ngemm,12.5,10\nsoftmax,0.85,0.9\n",
        ",before,,after,\nkernel,time (ms),mem (MB),time (ms),mem (MB)\n"
        "gemm,12.5,1,10,1\nsoftmax,0.85,1,0.9,1\n",
        "kernel,metric,before,after,change\ngemm,time (ms),12.5,10,-20%\n"
        "softmax,time,850 us,0.9 ms,+6%\n",
    ],
)
def test_variants_side_by_side(text):
    found = clean(text)
    assert {name.lower(): own for name, own in found.of("time", "variant").items()} == {
        **{"gemm before": [0.0125], "gemm after": [0.01]},
        **{"softmax before": [0.00085], "softmax after": [0.0009]},
    }
    assert set(found.metrics) <= {"time", "mem"}
    assert found.parsed.parts[0].facts.compared_param == "variant"


def test_the_parts_of_one_piece_of_work_are_no_variants():
    found = clean("model,eager_time_ms,compile_time_s\na,1.5,20.5\n")
    assert set(found.metrics) == {"eager_time", "compile_time"}


def test_runs_side_by_side():
    found = clean("model,Run 1 (ms),Run 2 (ms),Mean (ms)\na,1.5,2.5,2.0\n")
    assert [(r.case.run, r.metric, r.value) for r in found.rows] == [
        ("1", "time", 0.0015),
        ("2", "time", 0.0025),
    ]


def test_a_sweep_of_round_numbers_is_not_pooled():
    found = read("model,beta,buffer,time (s)\na,0.1,1 KiB,1.5\na,0.25,1 MiB,2.5\n")
    assert found.of("time", "beta", "buffer") == {"a 0.1 1 KiB": [1.5], "a 0.25 1 MiB": [2.5]}


def test_rows_of_different_days_are_not_pooled_in_silence():
    text = "Day,model,time (s)\n2026-01-05 10:00,a,1.5\n2026-01-06 10:00,a,2.5\n"
    settled = clean(text, settings=read(text).remedies[0])
    assert [row.case.run for row in settled.rows] == ["2026-01-05 10:00", "2026-01-06 10:00"]
    assert clean(text.replace("01-06 10", "01-05 11")).of("time") == {"a": [1.5, 2.5]}


def test_a_column_of_time_stamps_is_not_taken_for_a_logs():
    found = clean("timestamp,time_us\n2026-01-05 10:00:00,125\n2026-01-05 10:00:01,12.5\n")
    assert found.of("time") == {"benchmark": [125e-6, 12.5e-6]}


@pytest.mark.parametrize(
    ("text", "metric", "expected"),
    [
        ("| op | time |\n|-|-|\n| a | 1715. ms |\n", "time", {"a": [1.715]}),
        ("bs=8 (s),bs=1 (s),op\n9.5,1.5,a\n", "time", {"a 8": [9.5], "a 1": [1.5]}),
        ("op,best (s),worst (s)\na,1.5,2.5\n", "best", {"a": [1.5]}),
        ("old,new,metric\n9.5,1.5,latency (s)\n", "latency", {"benchmark": [9.5, 1.5]}),
        (
            '{"model": "a", "timing": {"fwd_s": 1.5}, "memory": {"peak_mb": 2.5}}',
            "memory_peak",
            {"a": [2.5e6]},
        ),
    ],
)
def test_a_result_is_found_wherever_it_stands(text, metric, expected):
    assert clean(text).of(metric, "bs") == expected


def test_a_header_with_a_sweep_and_no_rows_gives_no_value():
    assert read("op,bs=1 (ms),bs=8 (ms)\n").has_error(1, "a header, but no rows")


def test_one_remedy_settles_columns_that_would_raise_the_doubt_in_turn():
    text = "latency_s,seen,kept\n1.5,701,151\n1.6,701,151\n1.7,700,150\n"
    mended = clean(text, settings=read(text).remedies[1])
    assert mended.of("latency", "seen", "kept") == {"benchmark": [1.5, 1.6, 1.7]}


def test_sizes_that_double_head_the_columns_of_a_csv():
    found = read("kernel,512,1024,2048\nedge,1.5,2.5,4.5\n")
    assert found.of("value", "x") == {"edge 512": [1.5], "edge 1024": [2.5], "edge 2048": [4.5]}


def test_a_row_with_a_remark_is_no_header():
    found = read("a | 903 img/s\nb | 2669 img/s <- best\nc | 1536 img/s\n")
    assert found.of("throughput") == {"a": [903], "b": [2669], "c": [1536]}


def test_groups_above_a_header_are_not_shifted_by_a_group_of_changes():
    text = """\
          Before                After               Change
    Real (s)  User (s)    Real (s)  User (s)    Real (%)  User (%)
s0  40.000    80.000      20.000    60.000      50.00     25.00
s1  10.000    20.000       8.000    10.000      20.00     50.00
"""
    assert read(text).of("real", "variant") == {
        **{"s0 Before": [40], "s0 After": [20]},
        **{"s1 Before": [10], "s1 After": [8]},
    }


def test_milliseconds_since_1970_are_no_duration():
    found = read("op,time_ms,latency_s\na,1602869052281,1.5\n")
    assert list(found.metrics) == ["latency"]
