"""No column is dropped, and no two cases are pooled or compared, without a word."""

import json

import pytest

from tests.parse.reads import clean, read

NVBENCH = """\
| rows | Samples | CPU Time | Noise | GPU Time | Noise | bytes_per_second | peak_memory_usage |
|------|---------|----------|-------|----------|-------|------------------|-------------------|
| 1000 |     12x | 2.500 ms | 1.00% | 2.400 ms | 1.00% |       4000000000 |         3.000 MiB |
"""


def test_a_benchmarks_own_columns_in_nvbenchs_table_are_metrics():
    found = clean(NVBENCH)
    assert found.formats == ["nvbench-markdown"]
    assert found.of("peak_memory_usage") == {"benchmark": [3 << 20]}
    assert found.of("bytes_per_second") == {"benchmark": [4e9]}
    assert found.metrics["peak_memory_usage"] == ("B", "lower")
    assert found.metrics["bytes_per_second"] == ("B/s", "higher")
    assert len(found.metrics) == 4


def test_a_benchmarks_own_summaries_in_nvbenchs_json_have_a_direction():
    def summary(tag, hint, value):
        return {"tag": tag, "hint": hint, "data": [{"name": "value", "value": value}]}

    summaries = [
        summary("nv/element_count/rows", "", 1000),
        summary("nv/element_count/bytes_per_second", "", 4e9),
        summary("peak_memory_usage", "bytes", 1024),
    ]
    states = [{"axis_values": [], "summaries": summaries}]
    found = clean(json.dumps({"benchmarks": [{"name": "scan", "states": states}]}))
    assert found.metrics == {
        "bytes_per_second": ("B/s", "higher"),
        "peak_memory_usage": ("B", "lower"),
    }


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        (
            "nvbench-markdown",
            "| n | Ref Time | Ref Noise | Cmp Time | Cmp Noise | spill |\n|-|-|-|-|-|-|\n"
            "| 8 | 2.5 us | 1.0% | 2.0 us | 1.0% | 12.5 |\n",
        ),
        (
            "opperf",
            "| Operator | Avg Forward Time (ms) | spill | Inputs |\n|-|-|-|-|\n"
            "| add | 0.5 | 12.5 | {'n': 8} |\n",
        ),
        (
            "liger",
            "kernel_name,kernel_provider,metric_name,metric_unit,x_name,x_value,y_value_50,spill\n"
            "rope,liger,speed,ms,T,8,0.5,12.5\n",
        ),
        (
            "google-benchmark",
            "Benchmark   Time   CPU   Iterations\nBM_add   10 ns   10 ns   500 spill=-12.5\n",
        ),
    ],
)
def test_a_column_that_a_tools_reader_does_not_know_is_named(tool, text):
    found = read(text)
    assert found.formats == [tool]
    assert found.warnings == ["'spill' is not read: the reader does not know such a result"]


def headed_log(headings, times):
    return "".join(f"{h}\nwarps:4 cost:{t}\n" for h, t in zip(headings, times, strict=True))


COST = json.dumps({"patterns": [{"regex": r"cost:(?P<time_ms>[\d.]+)"}]})


def test_the_printed_command_takes_each_cases_name_from_the_line_above():
    names = ["now solving by jacobi 1", "now solving by jacobi 2", "now solving by cg at 0x4f00"]
    text = headed_log(names, [1.5, 1.6, 1.7])
    assert read(text, settings=read(text).remedies[0]).of("cost", "section") == {
        "warps:4 now solving by jacobi 1": [1.5],
        "warps:4 now solving by jacobi 2": [1.6],
        "warps:4 now solving by cg": [1.7],
    }


@pytest.mark.parametrize(
    "text",
    [
        headed_log(["solving by jacobi", "solving by cg"], [1.5, 1.51]),
        headed_log(["solver 1", "solver 2"], [1.5, 3.5]),
        "jacobi cost:1.5\nmultigrid cost:1.51\n",
        "n=8 cost:1.5\nn=16 cost:1.51\n",
    ],
)
def test_a_pattern_that_pools_lines_which_words_tell_apart_is_doubted(text):
    (warning,) = read(text, settings=COST).warnings
    assert "different words are taken as samples of one case" in warning


@pytest.mark.parametrize(
    ("headings", "times"),
    [
        (["solving", "solving"], [1.5, 3.5]),
        (["trial 1", "trial 2"], [1.5, 3.5]),
        (["loading the data", "saved a checkpoint"], [1.5, 1.6]),
    ],
)
def test_a_patterns_samples_between_chatter_are_not_doubted(headings, times):
    assert len(clean(headed_log(headings, times), settings=COST).of("time")["benchmark"]) == 2


TABLE = "| kernel | time (ms) |\n|---|---|\n| scan | {} |\n\n"


def test_a_wrapped_caption_names_its_table():
    first = "All of these were measured on the small card with its fans set to"
    text = f"{first}\nthe quiet mode\n\n{TABLE.format(2.5)}"
    text += f"{first}\nthe loud mode, which nobody who shares the office would ever\nput up with\n"
    rows = clean(f"{text}\n\n\n{TABLE.format(2.6)}").rows
    assert [(json.loads(row.case.params)["section"], row.value) for row in rows] == [
        (f"{first} the quiet mode", 0.0025),
        (
            f"{first} the loud mode, which nobody who shares the office would ever put up with",
            0.0026,
        ),
    ]


def test_text_far_above_a_table_keeps_it_from_the_one_before():
    text = f"{TABLE.format(2.5)}fans off; door shut\n\n\n\n\n{TABLE.format(2.6)}"
    assert len({row.case for row in read(text).rows}) == 2


def test_a_size_in_a_machines_name_does_not_make_it_a_metric():
    found = clean(
        "| box | encode | decode |\n|-|-|-|\n| Tower, 64 GB | 90.5 tok/s | 20.5 tok/s |\n"
    )
    assert found.of("encode") == {"Tower, 64 GB": [90.5]}
    assert found.of("decode") == {"Tower, 64 GB": [20.5]}


def test_phases_above_rows_of_metrics_are_no_sides():
    found = clean("| metric | prefill | decode |\n|-|-|-|\n| time (ms) | 90.5 | 20.5 |\n")
    assert found.of("time") == {"benchmark prefill": [0.0905], "benchmark decode": [0.0205]}


def test_a_decimal_point_among_commas_is_read_if_it_has_one_meaning():
    text = "op | time (s)\n-|-\nadd | 1,5\nmul | 0,25\nexp | 0.5\n"
    assert clean(text).of("time") == {"add": [1.5], "mul": [0.25], "exp": [0.5]}
    assert read(f"{text}log | 1.250\n").has_error(6, "a decimal mark or a thousands separator")


def test_a_bound_in_brackets_after_a_value_is_a_remark():
    found = clean("op | time (s)\n-|-\nadd | 1.5 (1.0)\nsort | 2,500.5 (>1000.0)\n")
    assert found.of("time") == {"add": [1.5], "sort": [2500.5]}


def test_a_third_figure_after_a_change_is_a_third_side():
    found = clean(
        "Depthwise filter: from 12.25 ms to 10.75 ms (vendor 11.50 ms)\n"
        "Pooling: from  3.5 ms to 2.5 ms\n"
    )
    assert found.of("time", "variant") == {
        "Depthwise filter before": [0.01225],
        "Depthwise filter after": [0.01075],
        "Depthwise filter vendor": [0.0115],
        "Pooling before": [0.0035],
        "Pooling after": [0.0025],
    }


def test_a_setting_marked_as_the_default_is_the_same_case():
    found = clean("Before\nTile 4 (default): time: 2.5 s\n\nAfter\nTile 4: time: 1.5 s\n")
    assert found.of("time", "tile", "section") == {
        "benchmark 4 Before": [2.5],
        "benchmark 4 After": [1.5],
    }
