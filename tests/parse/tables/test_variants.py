"""One quantity under different labels, and results that are no params."""

import pytest
from click.testing import CliRunner

from benchloom.analysis import analyse
from benchloom.cli.main import main
from tests.parse.reads import clean, read
from tests.support import load_files, load_text, write


def markdown(text):
    header, *rows = (f"| {line.replace(',', ' | ')} |\n" for line in text.split("\n"))
    return "".join([header, "|---|---|\n", *rows])


def compared(tmp_path, text):
    rows = analyse(load_text(tmp_path, text)).comparisons
    values = rows[["baseline_value", "candidate_value"]].round(9).values.tolist()
    return [
        (r.baseline, r.candidate, r.metric, *v)
        for r, v in zip(rows.itertuples(), values, strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("op,zeta (s),alpha (s)\na,2.5,1.5", ("zeta", "alpha", "time")),
        ("op,time_s_old,time_ms_new\na,2.5,1500", ("old", "new", "time")),
        ("op,A,B,Δ\na,2.5 s,1.5 s,-40%", ("A", "B", "time")),
        ("op,CPU (s),GPU (s),speedup\na,2.5,1.5,1.67", ("CPU", "GPU", "time")),
        (
            "op,torch.compile (s),Triton (s),best\na,2.5,1.5,Triton",
            ("torch.compile", "Triton", "time"),
        ),
        ("op,main (s),PR (s),PR/main,status\na,2.5,1.5,0.6,🟢 FAST", ("main", "PR", "time")),
        ("op,main (s),PR (s),remark\na,2.5,1.5,1.67x faster", ("main", "PR", "time")),
        ("op,latency (s)\na,2.5 → 1.5", ("before", "after", "latency")),
        (",main,PR,change\nLatency (s),2.5,1.5,-40%", ("main", "PR", "latency")),
        ("Latency (s),cuDNN,FA\nshort,2.5,1.5", ("cuDNN", "FA", "latency")),
        (",time (s)\nmaster,2.5\nThis PR,1.5\nSpeedup,1.67x", ("master", "This PR", "time")),
        ("kernel,time (s),speedup\nnaive,2.5,1.00x\ntiled,1.5,1.67x", ("naive", "tiled", "time")),
        ("op,Pre (s),Post (s),Δmin\na,2.5,1.5,-40% :tada:", ("Pre", "Post", "time")),
        ("op,Time,Time Old (s),Time New (s)\na,+0.4,2.5,1.5", ("Old", "New", "time")),
        ("op,w/o cache (s),w/ cache (s)\na,2.5,1.5", ("without", "with", "cache")),
        ("op,old (A/x),new (B/x)\na,2.5 s,1.5 s", ("old (A/x)", "new (B/x)", "time")),
        ("op,old (s),new (s)\na,2.5 (2.4-2.6) n=3,1.5 _n=1_", ("old", "new", "time")),
        ("op,commit,time (s)\na,aaa111,2.5\na,bbb222,1.5", ("aaa111", "bbb222", "time")),
    ],
)
def test_one_quantity_under_two_labels(tmp_path, text, expected):
    assert compared(tmp_path, markdown(text)) == [(*expected, 2.5, 1.5)]


def test_several_quantities_under_each_label(tmp_path):
    text = markdown("op,main,,PR,\n,fwd (s),mem (B),fwd (s),mem (B)\na,2.5,100,1.5,90")
    assert sorted(compared(tmp_path, text)) == [
        ("main", "PR", "fwd", 2.5, 1.5),
        ("main", "PR", "mem", 100, 90),
    ]


@pytest.mark.parametrize(
    "header",
    [
        "fwd (ms),bwd (ms)",
        "mean (ms),p99 (ms)",
        "TTFT (ms),TPOT (ms)",
        "cpu_time_ms,gpu_time_ms",
        "input tok/s,output tok/s",
        "allocated (MB),reserved (MB)",
    ],
)
def test_parts_and_statistics_are_no_variants(header):
    found = clean(f"model,{header}\na,1.5,2.5\n")
    assert (len(found.metrics), {row.case.params for row in found.rows}) == (2, {"{}"})


@pytest.mark.parametrize("names", [("bert-base", "bert-large"), ("main_loop", "epilogue")])
def test_a_sides_word_within_a_name_is_no_side(names):
    assert set(clean("name,time (s)\n{},1.5\n{},2.5\n".format(*names)).of("time")) == set(names)


def test_a_check_beside_variants_is_the_candidates(tmp_path):
    text = markdown("op,main (s),PR (s),correct\na,2.5,1.5,no")
    assert "broke" in set(analyse(load_text(tmp_path, text)).comparisons["verdict"])


def test_under_any_heading_incorrect_fails_the_check():
    found = clean("op,outputs,time (s)\na,correct,1.5\nb,incorrect,2.5\n")
    assert found.of("accuracy") == {"a": ["ok"], "b": ["failed: incorrect"]}


@pytest.mark.parametrize(
    ("heading", "old", "new"),
    [
        ("git_sha", "aaa111", "bbb222"),
        ("torch_version", "2.8", "2.9"),
        ("gpu", "0", "1"),
        ("device", "cuda:0", "cuda:1"),
        ("num_trials", "50", "80"),
        ("verdict", "FAST", "SLOW"),
        ("exit_codes", '"[0, 0]"', '"[0, 0, 0]"'),
    ],
)
def test_metadata_does_not_keep_cases_apart(tmp_path, heading, old, new):
    files = {
        "old.csv": f"op,{heading},time (s)\na,{old},2.5\n",
        "new.csv": f"op,{heading},time (s)\na,{new},1.5\n",
    }
    assert list(analyse(load_files(tmp_path, files)).comparisons["ratio"]) == pytest.approx([0.6])


def test_builds_within_a_variant_are_not_pooled(tmp_path):
    text = "op,backend,commit,time (s)\na,x,aaa,2.5\na,x,bbb,1.5\na,y,aaa,2.5\n"
    assert len(analyse(load_text(tmp_path, text)).summary) == 3


def test_text_that_tells_of_results_is_counted_as_unread():
    found = read("op,time (s),split\na,2.5,1.5 then 1.0\n")
    assert found.rows[0].case.params == "{}"
    assert found.parsed.parts[0].facts.details["read_as"]["where"] == "'split'"


def test_a_time_below_zero_is_a_failure():
    assert clean("op,time (ms)\na,-2.01\n").of("time") == {"a": ["failed: -2.01"]}


def test_a_title_gives_the_quantity_of_a_sweep_in_columns():
    text = "## Results\nMean latency (ms) on one card:\n\n" + markdown("TP \\ Batch,1,8\n2,1.5,2.5")
    expected = {"benchmark 2 1": [0.0015], "benchmark 2 8": [0.0025]}
    assert clean(text).of("latency", "tp", "batch") == expected


@pytest.mark.parametrize("cell", ["{} s / {} GB/s", "{}s ({} GB/s)"])
def test_a_cell_may_hold_two_quantities(tmp_path, cell):
    text = markdown(f"op,old time (bandwidth),new time\na,{cell.format(2, 3)},{cell.format(1, 6)}")
    assert sorted(compared(tmp_path, text)) == [
        ("old", "new", "bandwidth", 3e9, 6e9),
        ("old", "new", "time", 2, 1),
    ]


def test_rows_in_different_units_are_metrics(tmp_path):
    text = markdown("7B model,old,new\nread,1 GB/s,2 GB/s\nshort,4 s,3 s\nlong,6 s,5 s")
    assert sorted(row[2:] for row in compared(tmp_path, text)) == [
        ("long", 6, 5),
        ("read", 1e9, 2e9),
        ("short", 4, 3),
    ]


def test_a_first_heading_keeps_its_table_apart():
    text = "\n".join(markdown(f"{size} model,time (s)\na,{size[0]}.5") for size in ("7B", "33B"))
    assert read(text).of("time", "section") == {"a 7B model": [7.5], "a 33B model": [3.5]}


def test_a_pasted_spreadsheet_may_start_with_an_empty_cell():
    text = "  | op | time (s)\n-- | -- | --\n0 | a | 2.5\n1 | b | 1.5\n"
    assert clean(text).of("time") == {"a": [2.5], "b": [1.5]}


def test_sides_that_differ_in_a_param_of_only_one_name_it(tmp_path):
    files = {"old.csv": "op,time_s\na,2\n", "new.csv": "op,dtype,time_s\na,fp16,1\n"}
    paths = [str(write(tmp_path / name, text)) for name, text in files.items()]
    assert "they differ in dtype" in CliRunner().invoke(main, ["compare", *paths]).output


@pytest.mark.parametrize(("unit", "metric"), [(" (s)", "time"), ("", "value")])
def test_sides_in_rows_are_no_metrics_whatever_the_corner_says(tmp_path, unit, metric):
    text = markdown(f"Metric,1,8\nmain{unit},2.5,4.5\nPR{unit},1.5,3.5")
    assert sorted(compared(tmp_path, text)) == [
        ("main", "PR", metric, 2.5, 1.5),
        ("main", "PR", metric, 4.5, 3.5),
    ]


def test_a_rate_of_errors_is_no_throughput():
    assert clean("op,errors/s\na,2.5\n").metrics == {"errors_s": ("1/s", "lower")}


def test_a_failure_beside_two_sides_is_the_candidates():
    found = clean(markdown("op,old (s),new (s),status\na,2.5,1.5,ok\nb,2.5,,crashed"))
    assert found.of("time", "variant")["b old"] == [2.5]
    assert found.of("time", "variant")["b new"] == ["failed: crashed"]


def test_json_with_an_object_for_each_side(tmp_path):
    text = '{"before": {"gemm": 2.5}, "after": {"gemm": 1.5}, "unit": "s"}'
    assert compared(tmp_path, text) == [("before", "after", "time", 2.5, 1.5)]


@pytest.mark.parametrize(
    "text",
    [
        markdown("op,time (s)\nsum<1;,2.5\nf>,\nsum<1;,1.5\nh>,"),
        "op        time (s)\nsum<1;    2.5\n  f>\nsum<1;    1.5\n  h>\n",
    ],
)
def test_a_name_that_is_left_open_goes_on_below(text):
    assert clean(text).of("time") == {"sum<1; f>": [2.5], "sum<1; h>": [1.5]}


def test_progress_bars_alone_are_named():
    assert read("100%|###| 9/9 [00:12<00:00, 1.2it/s]\n").has_error(None, "only progress bars")


def test_a_time_that_names_no_side_is_pointed_out():
    found = read("op,old (ms),new (ms),setup (ms)\na,2.5,1.5,9.5\n")
    assert found.warnings == ["'setup (ms)' names no side, so it counts for 'new'"]


def test_a_difference_of_zero_makes_no_sides_of_equal_settings():
    found = read("op,head_qk,head_vo,time_s,max_diff\na,256,256,1.5,0.000\nb,256,256,2.5,0.000\n")
    assert found.of("time", "variant") == {"a": [1.5], "b": [2.5]}
