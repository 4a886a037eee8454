"""Documents within logs and copied web pages."""

import gzip
from itertools import permutations

import pytest

from tests.parse.reads import SAMPLES, clean, read
from tests.support import dynamo_csv

PAGE = "Skip to content\nLast active July 5, 2022 20:02\nRaw\n{}Sign up for free, 2 stars\n"


def test_rows_keep_their_lines_in_the_file():
    log = "10:00:00 starting\n\n" + dynamo_csv(a=1).replace("cuda", "10:00:01 cuda")
    assert set(clean(log).parsed.parts[0].rows["line"]) == {4}


def test_documents_under_file_names_are_apart_and_may_differ_in_format():
    found = clean(PAGE.format(f"old.csv\n{dynamo_csv(a=1)}Raw\nnew.json\n{SAMPLES['opperf.json']}"))
    assert [(part.name, part.format) for part in found.parsed.parts] == [
        ("old.csv", "dynamo"),
        ("new.json", "opperf"),
    ]
    assert set(found.parsed.parts[0].rows["line"]) == {6}


def test_figures_under_a_file_name_that_no_reader_knows_are_reported():
    found = read(f"a.csv\n{dynamo_csv(a=1)}b.csv\n{dynamo_csv(a=2)}c.txt\nx 1.5\ny 2.5\n")
    assert len(found.formats) == 2
    assert found.has_error(8, "c.txt: no reader knows")


def test_a_browsers_frame_around_each_line_is_taken_off():
    framed = "".join(f"| {line} | |\n" for line in dynamo_csv(a=1, b=2).splitlines())
    assert clean(PAGE.format(framed)).of("time") == {"a": [0.001], "b": [0.002]}


def test_a_copy_is_known_however_it_was_saved():
    text = SAMPLES["table.csv"]
    copies = text, text.replace("\n", "\r\n"), gzip.compress(text.encode()), text.encode("utf-16")
    assert len({clean(copy).parsed.digest for copy in copies}) == 1
    assert clean(text.replace("12.5", "12.6")).parsed.digest != clean(text).parsed.digest


def test_names_keep_their_letters_in_each_encoding():
    text = "model;time (µs)\nRésumé;1,5\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        assert clean(text.encode(encoding)).of("time") == {"Résumé": [1.5e-6]}


PRINTED = [
    *("nccl-tests.log", "vllm-bench.txt", "llama-bench.md", "google-benchmark.txt", "nvprof.txt"),
    *("torch-profiler-table.txt", "trtexec.log", "ncu-text.txt", "triton-perf-report.txt"),
    "table.md",
]


@pytest.mark.parametrize(("first", "second"), list(permutations(PRINTED, 2)))
def test_a_file_with_two_tools_output_gives_both(first, second):
    both = clean(f"{SAMPLES[first]}\n{SAMPLES[second]}")
    assert set(both.rows) == {*clean(SAMPLES[first]).rows, *clean(SAMPLES[second]).rows}


@pytest.mark.parametrize(
    "line",
    [
        "ts=2026-01-05T10:21:3{n}Z level=info caller=bench.go:5{n} msg={text}",
        'level=info time="2026-01-05T10:21:3{n}+01:00" msg="{text}"',
        "4{n} {text}",
        "176760849{n}.25{n} {text}",
    ],
)
@pytest.mark.parametrize(
    "plain",
    [
        "kernel   n     time (us)\ngemm     1024  120.5\nscan     2048  80.25\n",
        "Mean latency: 12.5 ms\nThroughput: 80 tokens/s\nPeak memory: 12 GB\n",
    ],
)
def test_fields_and_counters_before_each_line_are_a_prefix(line, plain):
    log = "".join(line.format(n=n, text=text) + "\n" for n, text in enumerate(plain.splitlines()))
    assert clean(log).rows == clean(plain).rows


def test_a_number_that_a_browser_made_a_link_is_only_a_number():
    assert clean("gemm: 1[25](https://example.org/job#step:8:25) s\n").of("time") == {"gemm": [125]}
