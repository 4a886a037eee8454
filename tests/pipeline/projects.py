"""Small projects, and ways to see what Snakemake did to them."""

import re
import shutil

import pandas as pd

from tests.support import dynamo_csv, make_project, snakemake, write

STAGES = ["parse", "consolidate", "aggregate", "chart"]
# Several tests in a row end with the same files, and so share a clean build.
_last_clean_build = {}


def small_project(tmp_path, studies=("one",), config=None):
    project = make_project(tmp_path, config)
    for study in studies:
        for variant, time in (("before", 10), ("after", 11)):
            for run in (1, 2):
                text = dynamo_csv(m=time + run / 100)
                write(project / f"raw/{study}/{variant}/{run}.csv", text)
    return project


def jobs(done):
    """Rule and study of each job that ran, less the ones that cover all studies."""
    found = re.findall(r"rule (\w+):\n(?:    .*\n)*?    wildcards: study=(.*)", done.stdout)
    return sorted(found)


def redone(study, stages=STAGES):
    return sorted((stage, study) for stage in stages)


def contents(folder):
    """Every file's bytes, less logs and the pipeline's hidden state."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        str(path): (folder / path).read_bytes()
        for path in paths
        if not any(part == "logs" or part in (".state", ".locks") for part in path.parts)
    }


def table(project, name, study="one"):
    return pd.read_parquet(project / f"results/{study}/{name}.parquet")


def assert_equals_clean_build(project, tmp_path, cores=2):
    clean = tmp_path / "clean"
    shutil.rmtree(clean, ignore_errors=True)
    ignore = shutil.ignore_patterns("results", ".snakemake")
    shutil.copytree(project, clean, symlinks=True, ignore=ignore)
    inputs = contents(clean), cores
    if _last_clean_build.get("inputs") != inputs:
        snakemake(clean, "--cores", cores)
        _last_clean_build.update(inputs=inputs, built=contents(clean / "results"))
    built, expected = contents(project / "results"), _last_clean_build["built"]
    assert sorted(built) == sorted(expected)
    assert [name for name in expected if built[name] != expected[name]] == []
