"""Installing as users do: into a clean environment, with the checkout out of reach."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow


def call(*command, cwd):
    # The install leaves compiling to the first import, which must therefore keep its bytecode.
    dropped = "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def wheel(tmp_path):
    # By way of the source archive, which must therefore be whole too.
    call(sys.executable, "-m", "build", "--outdir", "dist", ROOT, cwd=tmp_path)
    [built] = (tmp_path / "dist").glob("*.whl")
    return built


def git_url(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("installing from a git URL needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize(
    ("source", "command"),
    [
        pytest.param(wheel, ["snakemake", "--cores", "8", "all"], id="wheel"),
        pytest.param(git_url, ["benchloom", "run"], id="git", marks=pytest.mark.thorough),
    ],
)
def test_a_new_project_gives_a_report(tmp_path, source, command):
    requirement = source(tmp_path)
    programs = tmp_path / "an environment/bin"
    call(sys.executable, "-m", "venv", programs.parent, cwd=tmp_path)
    pins = ROOT / "constraints.txt"
    call(programs / "pip", "install", "--no-compile", "-c", pins, requirement, cwd=tmp_path)

    call(programs / "benchloom", "init", "demo", cwd=tmp_path)
    demo = tmp_path / "demo"
    said = call(programs / command[0], *command[1:], cwd=demo)

    assert "skipping quick" in said, "torch is an extra, and its absence must be visible"
    report = (demo / "results/inductor-huggingface/report.html").read_text()
    assert "time 12.8 ms → 13.3 ms" in report
    assert "inductor-huggingface/report.html" in (demo / "results/index.html").read_text()
    again = call(programs / "snakemake", "--cores", "8", "all", cwd=demo)
    assert "Nothing to be done" in again
