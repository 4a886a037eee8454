import os
import shutil

import pytest

from tests.pipeline.projects import (
    assert_equals_clean_build,
    contents,
    jobs,
    redone,
    small_project,
    table,
)
from tests.support import ROOT, dynamo_csv, snakemake, write

pytestmark = pytest.mark.slow

LONG_AGO = (1e9, 1e9)


def times(project):
    rows = table(project, "measurements").query("metric == 'time'")
    return dict(zip(rows.source, (rows.value * 1e3).round(6), strict=True))


def test_a_raw_file_redoes_its_study_alone_and_only_what_is_new_is_read(tmp_path):
    project = small_project(tmp_path, ["one", "two"])
    snakemake(project, "--cores", 8, "all")
    assert "Nothing to be done" in snakemake(project, "--cores", 8, "all").stdout
    before = times(project)

    def call(read, files):
        done = snakemake(project)
        assert jobs(done) == redone("one")
        assert f"one: read {read} of {files} files" in done.stdout
        return times(project)

    path = write(project / "raw/one/after/3.csv", dynamo_csv(m=12))
    os.utime(path, LONG_AGO)
    assert call(1, 5) == before | {"after/3.csv": 12}

    os.utime(write(path, dynamo_csv(m=13)), LONG_AGO)  # the same size and time stamp
    assert call(1, 5) == before | {"after/3.csv": 13}

    path = path.rename(project / "raw/one/before/3.csv")
    assert call(1, 5) == before | {"before/3.csv": 13}

    path.unlink()
    assert call(0, 4) == before
    assert_equals_clean_build(project, tmp_path)


def test_settings_redo_only_the_stages_that_use_them(tmp_path):
    project = small_project(tmp_path)

    def verdict():
        return table(project, "comparisons").query("metric == 'time'").verdict.item()

    snakemake(project)
    assert verdict() == "worse"

    write(project / "config/config.yaml", "threshold: 0.5")
    assert jobs(snakemake(project)) == redone("one", ["aggregate", "chart"])
    assert verdict() == "same"

    write(project / "raw/one/study.yaml", "threshold: 0.03")
    shutil.rmtree(project / ".snakemake")
    assert jobs(snakemake(project)) == redone("one", ["aggregate", "chart"])
    assert verdict() == "worse"

    write(project / "raw/one/study.yaml", "threshold: 0.03\ntitle: A new title")
    assert jobs(snakemake(project)) == redone("one", ["chart"])
    assert "A new title" in (project / "results/index.html").read_text()


def test_changing_a_reader_redoes_parsing(tmp_path):
    project = small_project(tmp_path)
    shutil.copytree(ROOT / "workflow", tmp_path / "workflow")
    env = {"PYTHONPATH": str(tmp_path / "workflow")}
    target = "results/one/measurements.parquet"
    snakemake(project, target, env=env)
    reader = tmp_path / "workflow/benchloom/parse/formats/models/dynamo.py"
    reader.write_text(reader.read_text().replace("(metrics.TIME, 1e-3)", "(metrics.TIME, 1.0)"))
    assert "read 4 of 4 files" in snakemake(project, target, env=env).stdout
    assert times(project)["before/1.csv"] == 10010


def test_deleted_results_come_back_and_a_deleted_studys_go(tmp_path):
    project = small_project(tmp_path, ["one", "two"])
    snakemake(project)
    built = contents(project / "results")
    min((project / "results/one/charts").glob("*.png")).unlink()
    (project / "results/two/summary.parquet").unlink()
    done = snakemake(project)
    assert jobs(done) == sorted(redone("one", ["chart"]) + redone("two", ["aggregate", "chart"]))
    assert contents(project / "results") == built

    shutil.rmtree(project / "raw/two")
    notes = write(project / "results/mine/notes.txt", "not the pipeline's")
    assert jobs(snakemake(project)) == []
    assert not (project / "results/two").exists()
    assert "two/report.html" not in (project / "results/index.html").read_text()
    assert notes.exists()


def test_forcing_and_deleting_results_leave_raw_untouched(tmp_path):
    project = small_project(tmp_path)

    def raw():
        return {p: (p.stat().st_ctime_ns, p.stat().st_ino) for p in (project / "raw").rglob("*")}

    before = raw()
    snakemake(project)
    assert jobs(snakemake(project, "--forceall")) == redone("one")
    shutil.rmtree(project / "results")
    assert jobs(snakemake(project)) == redone("one")
    snakemake(project, "--delete-all-output")
    assert raw() == before
