"""Small benchmarks, and measuring them as the run rule does but without Snakemake's start-up."""

import json
import os
import subprocess
import time
from contextlib import chdir
from pathlib import Path

import psutil

from benchloom.analysis import analyse, load_study
from benchloom.model.settings.validation import validate
from benchloom.model.system.owned import own_folder
from benchloom.pipeline.measure import measure_job
from benchloom.run.config import benchmark_of
from benchloom.run.planning.plan import make_plan
from tests.forking import run_module
from tests.support import DYNAMO_HEADER

STAND_IN = Path(__file__).with_name("stand_in")
# In a command: the id of the job's process, which is the parent of its stopwatch.
JOB_PID = "$(cut -d ' ' -f 4 /proc/$PPID/stat)"
BRIEFLY = {"warmup": 0.01, "budget": 0.05}


def prints(milliseconds="10", before=""):
    """A command that reports that time for the model `m`."""
    return f"{before}\nprintf '{DYNAMO_HEADER}cpu,m,1,1,%s\\n' {milliseconds}"


def benchmark(workload, variants=("a", "b"), **settings):
    """A config with the benchmark `b`, whose one workload `w` is a command or these settings."""
    given = {
        "workloads": {"w": {"command": workload} if isinstance(workload, str) else workload},
        "variants": variants if isinstance(variants, dict) else {name: {} for name in variants},
        "runs": 2,
    }
    return {"device": "cpu", "benchmarks": {"b": given | settings}}


def pending(project, config):
    validate(config, "config", "config.yaml")
    with chdir(project):
        return make_plan(config).pending("b")


def log_of(project):
    return own_folder(project / "results/.logs") / "run.log"


def measure(project, config, status=0, **options):
    """Run each pending job, and return what they printed. `options` are for `subprocess.run`."""
    printed = ""
    for name in pending(project, config):
        job = {"on_cluster": False, "study": "b", "job": name}
        arguments = [json.dumps(job | {"config": config}, default=str), log_of(project)]
        done = run_module("benchloom.pipeline.measure_job", arguments, project, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        printed += done.stderr
    return printed


def measure_here(project, config):
    """The same within this process, which is quicker."""
    validate(config, "config", "config.yaml")
    with chdir(project):
        for job in benchmark_of(config, "b").jobs():
            measure_job(job, log_of(project), print)


def results(project):
    found = analyse(load_study(project / "raw/b"))
    assert found.problems.empty, found.problems.to_dict("records")
    return found


def verdicts(comparisons, metric="time", by="candidate"):
    rows = comparisons[(comparisons["metric"] == metric) & (comparisons["kind"] == "benchmark")]
    return dict(zip(rows[by], rows["verdict"], strict=True))


def git(folder, *arguments):
    moment = "2026-01-01T00:00:00Z"
    env = {"GIT_COMMITTER_DATE": moment, "GIT_AUTHOR_DATE": moment, **os.environ}
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()


def raw_files(project):
    return {path: path.read_bytes() for path in project.glob("raw/**/*") if path.is_file()}


def stored_runs(project):
    """Each run file, whole, in the order of measuring. Markers are left out."""
    files = [json.loads(path.read_bytes()) for path in project.glob("raw/b/*/[!.]*.json")]
    runs = [run for run in files if run["header"]["run"]]
    return sorted(runs, key=lambda run: (run["header"]["workload"], run["header"]["sequence"]))


def run_names(project):
    return [f"{run['header']['variant']}{run['header']['run']}" for run in stored_runs(project)]


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def wait_for_launch(project, number, call):
    """Until the workload has noted so many launches, under the Snakemake `call`."""
    wait_until(lambda: len(lines(project / "launches")) >= number or call.poll() is not None)
    assert call.poll() is None


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pretend_gpus(monkeypatch, *cards):
    """Give the processes that start from now on these cards: see stand_in/pynvml.py."""
    whole = [{"uuid": f"GPU-{n:04}", "name": "Pretend 100"} | card for n, card in enumerate(cards)]
    monkeypatch.setenv("PRETEND_CARDS", json.dumps(whole))
    monkeypatch.setenv("PYTHONPATH", str(STAND_IN), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
