"""Python workloads through real processes, on the CPU."""

import json
import subprocess
import sys
import venv

import pytest

from benchloom.run.harness.protocol import Answer, CaseFailure, CaseFailureKind, Request, Task
from benchloom.run.launch.exchange import Harness
from tests.run.benches import BRIEFLY, benchmark, lines, measure, results, stored_runs, verdicts
from tests.support import write

pytestmark = pytest.mark.slow

pytest.importorskip("torch")

WAITS = """
import time
import torch

def workload(seconds=0.02, error=0.0):
    x = torch.randn(100)
    def call():
        time.sleep(seconds)
        return x * (2 + error)
    return call
"""


def test_planted_changes_get_their_verdicts(tmp_path):
    write(tmp_path / "work.py", WAITS)
    variants = {
        "base": {},
        "twin": {},
        "slow": {"args": {"seconds": 0.1}},
        "wrong": {"args": {"seconds": 0.002, "error": 0.01}},
    }
    settings = {"runs": 3, "timing": BRIEFLY, "rates": False, "profile": False}
    measure(tmp_path, benchmark({"file": "work.py"}, variants, **settings))
    # The threshold is a margin for shared CPUs.
    write(tmp_path / "raw/b/study.yaml", "threshold: 0.25")
    found = results(tmp_path)
    judged = verdicts(found.comparisons)
    assert judged.pop("twin") in ("same", "inconclusive")
    assert judged == {"slow": "worse", "wrong": "broke"}
    times = found.summary.query("metric == 'time'").set_index("variant")["value"]
    assert 0.02 <= times["base"] < 0.04
    assert found.baseline.name == "base"
    assert all(device.startswith("cpu") for device in found.summary["device"])


FAILS = """
import ctypes
import torch

def workload(fault):
    print("building", fault, flush=True)
    if fault == "memory":
        torch.empty(1 << 55)
    elif fault == "crash":
        ctypes.string_at(0)
    elif fault == "package":
        import absent_package
    return lambda: 1.0
"""


def test_each_failure_has_its_cause_and_log_and_the_other_cases_go_on(tmp_path):
    write(tmp_path / "work.py", FAILS)
    workload = {"file": "work.py", "params": {"fault": ["memory", "crash", "package", "none"]}}
    measure(tmp_path, benchmark(workload, ["a"], runs=1, timing=BRIEFLY, rates=False))
    rows = results(tmp_path).summary.query("metric == 'time'")
    causes = {json.loads(row.params)["fault"]: row.detail for row in rows.itertuples()}
    assert causes.pop("memory").startswith("out of memory")
    assert causes == {
        "crash": "crashed: Segmentation fault (signal 11)",
        "package": "missing package: No module named 'absent_package'",
        "none": "",
    }
    for case in stored_runs(tmp_path)[0]["cases"][:3]:
        assert f"building {case['params']['fault']}" in case["log"]


def test_a_hang_is_a_failure_and_the_next_case_gets_a_new_process(tmp_path):
    # In the place of Python and the harness, whose start would need a long time limit.
    script = """#!/bin/bash
grep -q hang "$2" && echo stuck && echo '{"started": 0}' >&$3 && sleep 600
echo '{"answer": {"index": 1, "peak": 1}}' >&$3
"""
    python = write(tmp_path / "python", script)
    python.chmod(0o755)
    harness = Harness(str(python), {}, Request(), 2, tmp_path, tmp_path / "log")
    hung, other = harness.ask([Task(0, {"way": "hang"}), Task(1)])
    assert hung.failure == CaseFailure(CaseFailureKind.TIMEOUT, "timed out after 2 s", "stuck\n")
    assert other == Answer(1, peak=1)


LAYER = """
import os
import torch

def workload(width, dtype):
    with open("seen", "a") as seen:
        print(torch.get_num_threads(), os.environ["MALLOC_MMAP_MAX_"], os.getenv("WHO"), file=seen)
    layer = torch.nn.Linear(width, width, bias=False, dtype=dtype)
    return {"call": layer, "inputs": [torch.randn(8, width, dtype=dtype)], "bytes": 1e6}

class Doubled(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x.clone())
    backward = staticmethod(lambda context, gradient: 2 * gradient)

def wrong_gradient(width, dtype):
    built = workload(width, dtype)
    layer = built["call"]
    return built | {"call": lambda x: Doubled.apply(layer(x))}
"""


@pytest.fixture(scope="module")
def layer(tmp_path_factory):
    project = tmp_path_factory.mktemp("layer")
    write(project / "work.py", LAYER)
    venv.create(project / "bare")
    config = benchmark(
        {"file": "work.py", "params": {"width": 64, "dtype": "fp32"}},
        {
            "a": {},
            "b": {"function": "wrong_gradient", "env": {"WHO": "b"}},
            "bare": {"python": "bare/bin/python"},
        },
        runs=1,
        phases=["forward", "backward", "train"],
        profile=True,
        timing=BRIEFLY,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "8")
        measure(project, config)
    return project, results(project)


def values(found, metric, variant="a", subject="w"):
    rows = found.summary.query("metric == @metric and variant == @variant and subject == @subject")
    return dict(zip(rows["phase"], rows["value"], strict=True))


def test_a_wrong_gradient_breaks_only_the_phases_that_have_one(layer):
    judged = verdicts(layer[1].comparisons.query("candidate == 'b'"), by="phase")
    assert judged == {"forward": "unreplicated", "backward": "broke", "train": "broke"}


def test_threads_and_malloc_are_pinned_and_a_variant_has_its_own_variables(layer):
    assert set(lines(layer[0] / "seen")) == {"1 0 None", "1 0 b"}


def test_a_python_without_torch_is_that_variants_failure(layer):
    rows = layer[1].summary.query("variant == 'bare'")
    assert set(rows["detail"]) == {"missing package: No module named 'torch'"}


def test_rates_and_memory_are_as_worked_out_by_hand(layer):
    found = layer[1]
    times, rates = values(found, "time"), values(found, "throughput")
    product = 2 * 8 * 64 * 64
    flops = {phase: rates[phase] * times[phase] for phase in times}
    assert flops == pytest.approx({"forward": product, "backward": product, "train": 2 * product})
    assert values(found, "bandwidth") == pytest.approx({"forward": 1e6 / times["forward"]})
    # The weights, the input and the output.
    assert values(found, "peak_memory")["forward"] == 4 * (64 * 64 + 2 * 8 * 64)
    peaks = [
        values(found, "throughput", v)["forward"] / values(found, "peak_flop_share", v)["forward"]
        for v in "ab"
    ]
    assert peaks[0] == pytest.approx(peaks[1])
    assert 1e8 < peaks[0] < 1e13


def test_the_profile_is_of_one_step_of_the_phase(layer):
    calls = values(layer[1], "calls", subject="aten::mm")
    assert calls == {"forward": 1, "backward": 1, "train": 2}


def test_the_stored_command_repeats_the_run(layer):
    run = stored_runs(layer[0])[0]
    command = run["command"].replace(" python ", f" '{sys.executable}' ")
    printed = subprocess.check_output(command, shell=True, cwd=layer[0], text=True)
    answers = [line["answer"] for line in map(json.loads, printed.splitlines()) if line["answer"]]
    assert [bool(answer["figures"]["samples"]) for answer in answers] == [True] * 3


BREAKS = """
import os
import torch

def call(x):
    x = x.sin()
    torch._dynamo.graph_break()
    return x.cos()

def workload(size):
    with open("caches", "a") as caches:
        print(os.environ["TORCHINDUCTOR_CACHE_DIR"], file=caches)
    return call, torch.randn(size)
"""


def test_a_compiled_variant_has_the_columns_of_inductors_benchmarks(tmp_path):
    write(tmp_path / "work.py", BREAKS)
    config = benchmark(
        {"file": "work.py", "params": {"size": [10, 20]}},
        # This backend needs no C++ compiler.
        {"a": {}, "b": {"compile": {"backend": "eager"}}},
        runs=1,
        speedup=True,
        timing=BRIEFLY,
    )
    measure(tmp_path, config)
    rows = results(tmp_path).summary
    compiled = rows.query("variant == 'b'").groupby("metric")["value"].agg(list)
    assert compiled["graph_breaks"] == [1, 1]
    assert compiled["compression_ratio"] == pytest.approx([1, 1])
    assert min(compiled["compile_time"]) > 10 * max(compiled["time"])
    # Two guarded frames cost more than they save on ten numbers.
    assert max(compiled["speedup"]) < 1
    compiling = rows.query("metric == 'compile_time'")
    assert set(compiling["method"]) == {"benchloom: cold compile cache"}
    assert set(compiling.query("variant == 'a'")["status"]) == {"skipped"}
    caches = lines(tmp_path / "caches")
    # One for each case, in each of three processes.
    assert len(set(caches)) == 6
