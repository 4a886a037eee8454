"""Blocks under labels, in every format."""

import pytest

from benchloom.analysis import analyse
from benchloom.model.labels.params import describe_params
from tests.parse.reads import SAMPLES, clean, read
from tests.support import load_files, load_text


def table(time, name="gemm"):
    return f"| op | time (s) |\n|---|---|\n| {name} | {time} |\n"


def places(study):
    rows = study.measurements
    return [
        (variant, describe_params(params), value)
        for variant, params, value in zip(rows.variant, rows.params, rows.value, strict=True)
    ]


@pytest.mark.parametrize("name", sorted(set(SAMPLES) - {"benchloom-run.json", "kineto-trace.json"}))
def test_the_sides_of_any_format_are_variants(tmp_path, name):
    text = SAMPLES[name]
    rows = load_text(
        tmp_path, f"### Before\n```\n{text}```\n\n### After\n```\n{text}```\n"
    ).measurements
    assert set(rows["variant"]) == {"Before", "After"}
    before, after = (
        sorted(
            rows[rows["variant"] == side][["subject", "phase", "params", "metric"]].values.tolist()
        )
        for side in ("Before", "After")
    )
    assert before == after
    assert len(before) == len(clean(text).rows)


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("master", "This PR", ("master", "This PR")),
        ("**main**", "**PR**", ("main", "PR")),
        ("- before:", "- after:", ("before", "after")),
        ("Before (abc123):", "After (def456):", ("Before", "After")),
        ("On main, I get:", "And with this PR:", ("main", "with this PR")),
        ("w/o this patch", "with this patch", ("without this patch", "with this patch")),
        ("<details><summary>Old</summary>\n", "<details><summary>New</summary>\n", ("Old", "New")),
        ("=== zstd ===", "=== lz4 ===", ("zstd", "lz4")),
        ("## v2.1", "## v2.0", ("v2.1", "v2.0")),
        ("$ ./bench --slow", "$ ./bench --quick", ("./bench --slow", "./bench --quick")),
        (">>> f(1, 2)", ">>> g(1, 2)", ("f(1, 2)", "g(1, 2)")),
        ("", "After:", ("unlabelled", "After")),
    ],
)
def test_the_ways_to_write_a_label(tmp_path, first, second, names):
    study = load_text(tmp_path, f"{first}\n{table(2)}\n{second}\n{table(1)}")
    assert places(study) == [(names[0], "", 2), (names[1], "", 1)]
    assert analyse(study).baseline.name == names[0]


def test_labels_that_name_no_side_are_pointed_out(tmp_path):
    study = load_text(tmp_path, f"## sort\n{table(2)}\n## scan\n{table(1)}")
    assert "may be different work" in study.problems["message"][0]


@pytest.mark.parametrize(
    "order",
    [
        "## A\n### Before\n{0}### After\n{1}## B\n### Before\n{2}### After\n{3}",
        "## Before\nA:\n{0}\nB:\n{2}\n## After\nA:\n{1}\nB:\n{3}",
        "Before (A):\n{0}\nAfter (A):\n{1}\nBefore (B):\n{2}\nAfter (B):\n{3}",
    ],
)
def test_a_label_on_both_sides_is_a_section(tmp_path, order):
    found = places(load_text(tmp_path, order.format(*map(table, (1, 2, 3, 4)))))
    assert sorted(found, key=lambda place: place[2]) == [
        *(("Before", "section=A", 1), ("After", "section=A", 2)),
        *(("Before", "section=B", 3), ("After", "section=B", 4)),
    ]


def test_two_candidates_of_one_side_stay_apart(tmp_path):
    text = f"Before:\n{table(3)}\nAfter (v1):\n{table(2)}\nAfter (v2):\n{table(1)}"
    assert [v for v, _, _ in places(load_text(tmp_path, text))] == [
        "Before",
        "After v1",
        "After v2",
    ]


def test_settings_above_blocks_are_other_work(tmp_path):
    found = places(load_text(tmp_path, f"batch size: 8\n{table(1)}\nbatch size: 16\n{table(2)}"))
    assert len({variant for variant, _, _ in found}) == 1
    assert [params for _, params, _ in found] == ["section=batch size: 8", "section=batch size: 16"]


def test_a_heading_that_differs_only_in_a_setting_is_other_work(tmp_path):
    text = "".join(f"## On digits, batch size: {size}\n{table(size)}\n" for size in (8, 16))
    assert len({variant for variant, _, _ in places(load_text(tmp_path, text))}) == 1


def test_a_side_that_comes_again_is_another_run(tmp_path):
    study = load_text(tmp_path, f"Before:\n{table(2)}\nAfter:\n{table(1)}\n" * 2)
    assert list(analyse(study).summary["runs"]) == [2, 2]


def test_headings_over_tables_that_compare_are_sections(tmp_path):
    own = "| op | main (s) | PR (s) |\n|-|-|-|\n| gemm | {} | {} |\n"
    study = load_text(tmp_path, f"## A\n{own.format(1, 2)}\n## B\n{own.format(3, 4)}")
    assert ("PR", "section=B", 4) in places(study)


def test_labels_are_params_where_files_are_the_variants(tmp_path):
    text = f"## fp16\n{table(1)}\n## fp32\n{table(2)}"
    study = load_files(tmp_path, {"old.md": text, "new.md": text})
    assert ("old", "section=fp32", 2) in places(study)


@pytest.mark.parametrize(
    ("name", "old", "new", "variants"),
    [
        ("llama-bench.md", "abc1234", "def5678", {"abc1234", "def5678"}),
        ("trtexec.log", "--fp16", "--int8", None),
    ],
)
def test_builds_are_never_pooled(tmp_path, name, old, new, variants):
    study = load_text(tmp_path, SAMPLES[name] + SAMPLES[name].replace(old, new))
    comparisons = analyse(study).comparisons
    assert set(study.runs["variant"]) == (variants or set(study.runs["variant"]))
    assert (study.runs["variant"].nunique(), set(comparisons["verdict"])) == (2, {"unreplicated"})


def test_each_side_may_time_a_command_of_its_own(tmp_path):
    text = SAMPLES["hyperfine.txt"]
    study = load_text(tmp_path, f"Before:\n{text}\nAfter:\n{text.replace('./render', './new')}")
    assert list(analyse(study).comparisons["ratio"]) == [1]


def test_the_plainest_labels_name_the_blocks(tmp_path):
    text = "**{}**\nThese were measured on {} last week:\n\n{}\n"
    study = load_text(
        tmp_path, text.format("A", "Monday", table(2)) + text.format("B", "Friday", table(1))
    )
    assert places(study) == [("A", "", 2), ("B", "", 1)]


@pytest.mark.parametrize("start", ["", "export ", "$ export "])
def test_a_variable_that_changes_keeps_results_apart(tmp_path, start):
    text = "".join(
        f"CUDA_HOME=cuda\n{start}OMP_NUM_THREADS={n}\nlatency: {time} s\n\n"
        for n, time in ((1, 4.5), (4, 1.5))
    )
    assert [place[1:] for place in places(load_text(tmp_path, text))] == [
        ("omp_num_threads=1", 4.5),
        ("omp_num_threads=4", 1.5),
    ]


def test_a_heading_with_no_results_yet_is_no_footer():
    def half(side):
        return f"## {side}\n### fp16\ngemm: 1.5 s\n### fp32\n"

    found = read(f"{half('Before')}gemm: 2.5 s\n{half('After')}not run yet\n")
    assert found.of("time", "label", "section").keys() >= {"gemm Before fp16", "gemm After fp16"}


def test_a_lone_arrow_parts_two_sides():
    found = read("gemm: 2.5 s\n\n->\n\ngemm: 2.4 s\n")
    assert found.of("time", "section") == {"gemm unlabelled": [2.5], "gemm after": [2.4]}


def test_two_tables_of_nvprof_are_never_added_up():
    table = "Time(%) Time Calls Avg Min Max Name\n100.00% {0}ms 1 {0}ms {0}ms {0}ms scan\n"
    found = read(f"{table.format(2.5)}\n{table.format(1.5)}")
    assert found.of("device_time_self") == {"scan": [0.0025, 0.0015]}
