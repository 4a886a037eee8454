"""What tests of several stages share."""

import os
import shutil
import sys
from pathlib import Path

import yaml

from benchloom.analysis import load_study
from tests.forking import run_module

ROOT = Path(__file__).parent.parent
DYNAMO_HEADER = "dev,name,batch_size,speedup,abs_latency\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def dynamo_csv(**milliseconds):
    """An Inductor CSV with a row for each model."""
    return DYNAMO_HEADER + "".join(f"cuda,{name},8,1.5,{ms}\n" for name, ms in milliseconds.items())


def load_files(tmp_path, files, settings=""):
    """The study that a new folder with these files makes."""
    folder = tmp_path / f"study{len(list(tmp_path.glob('study*')))}"
    folder.mkdir(parents=True)
    for name, content in files.items():
        write(folder / name, content)
    if settings:
        write(folder / "study.yaml", settings)
    return load_study(folder)


def load_text(tmp_path, content, name="input.txt", settings=""):
    return load_files(tmp_path, {name: content}, settings)


def make_project(tmp_path, config=None):
    """A project with no studies, laid out as this repository is."""
    project = tmp_path / "project"
    write(project / "config/config.yaml", yaml.safe_dump(config or {}, sort_keys=False))
    shutil.copy(ROOT / "Snakefile", project)
    for folder in ("workflow/profiles", "workflow/workloads"):
        shutil.copytree(ROOT / folder, project / folder)
    (project / "profiles").symlink_to("workflow/profiles")
    (project / "raw").mkdir()
    return project


def _with_cores(args):
    cores = [] if "--cores" in args else ["--cores", "2"]
    return [*cores, *map(str, args)]


def snakemake_command(*args):
    return [sys.executable, "-m", "snakemake", *_with_cores(args)]


def snakemake(project, *args, check=True, env=None):
    """Run the real Snakemake. Its two streams come back together, as `stdout` and `stderr`.

    With `env` it starts in a new Python, which takes seconds longer.
    """
    options = {"env": os.environ | env} if env else {}
    done = run_module("snakemake", _with_cores(args), project, **options)
    assert done.returncode == 0 or not check, done.stdout
    return done
