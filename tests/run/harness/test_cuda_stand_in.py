"""The CUDA path against a scripted device. tests/gpu checks it on a real one."""

import inspect
import pickle
import statistics
import sys
import time
from functools import partial

import pytest

from benchloom.run.machine import gpus
from benchloom.run.machine.telemetry import Telemetry
from tests.run.benches import (
    benchmark,
    git,
    measure,
    pending,
    pretend_gpus,
    prints,
    results,
    stored_runs,
    verdicts,
    wait_until,
)
from tests.run.stand_in import pynvml as pretend_nvml
from tests.support import write

torch = pytest.importorskip("torch")

from benchloom.run.harness.audit.inputs import CaseInputs  # noqa: E402
from benchloom.run.harness.audit.trial import Trial  # noqa: E402
from benchloom.run.harness.frameworks.torch import profiling, sending  # noqa: E402
from benchloom.run.harness.frameworks.torch.cuda import CudaEvents  # noqa: E402
from benchloom.run.harness.protocol import Timing  # noqa: E402
from benchloom.run.harness.subject import TimedCall  # noqa: E402
from tests.run.harness.asking import timed_call, use_torch  # noqa: E402
from tests.run.stand_in.pretend_cuda import LAUNCH_SECONDS, Gpu  # noqa: E402

pytestmark = pytest.mark.slow


@pytest.fixture
def gpu():
    with pytest.MonkeyPatch.context() as patch:
        device = Gpu()
        device.install(partial(patch.setattr, raising=False))
        yield device


@pytest.fixture
def cards(monkeypatch):
    def install(*cards):
        pretend_gpus(monkeypatch, *cards)
        monkeypatch.setitem(sys.modules, "pynvml", pretend_nvml)

    return install


def timed(step, launches, **timing):
    step = step if isinstance(step, TimedCall) else timed_call(step)
    result = CudaEvents().time(step, Timing(warmup=0.001, budget=0.01, **timing), launches)
    return statistics.median(result.figures.samples), result


@pytest.mark.parametrize("launches", ["timed", "graph", "hold"])
def test_the_flush_empties_the_cache_and_is_not_timed(gpu, launches):
    def call():
        gpu.kernel(900e-6, when_cached=400e-6)

    assert timed(call, launches)[0] == pytest.approx(900e-6)
    assert timed(call, launches, flush_l2=False)[0] == pytest.approx(400e-6)


@pytest.mark.parametrize("flush_l2", [True, False])
@pytest.mark.parametrize("launches", ["graph", "hold"])
def test_launches_stay_out_of_small_kernels_times(gpu, launches, flush_l2):
    def call():
        for _ in range(10):
            gpu.kernel(2e-6)

    assert timed(call, "timed", flush_l2=flush_l2)[0] > 100e-6
    seconds, result = timed(call, launches, flush_l2=flush_l2)
    assert seconds == pytest.approx(20e-6)
    assert result.figures.wall_time == pytest.approx(10 * LAUNCH_SECONDS + 2e-6)
    assert result.cautions == []


def test_work_that_synchronises_is_never_captured(gpu):
    def call():
        gpu.kernel(50e-6)
        gpu.synchronize()

    seconds, result = timed(call, "graph")
    assert seconds == pytest.approx(50e-6)
    assert (result.figures.launches, gpu.spoilt) == ("hold", False)
    assert [each.text for each in result.cautions] == ["could not be captured in a CUDA graph"]


def test_work_on_another_stream_is_unfinished_and_work_on_the_host_is_not(gpu):
    def slow_host():
        gpu.host += 5e-3
        gpu.kernel(1e-3)

    assert timed(lambda: gpu.kernel(1e-3, stream="side"), "timed")[1].unfinished
    assert not timed(slow_host, "hold")[1].unfinished


def writing(way):
    """A call on `x` and `out`, which gives its result in this way."""

    def call(x, out):
        if way == "returns a new tensor":
            return 2 * x
        torch.mul(x, 2, out=out)
        return out if way == "returns out" else None

    return call


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize("way", ["returns a new tensor", "returns out", "returns None"])
def test_a_replay_that_does_nothing_is_not_faithful(way, is_declared):
    use_torch()
    x, out, call = torch.randn(8), torch.zeros(8), writing(way)
    step = timed_call(call, x, out) if is_declared else timed_call(lambda: call(x, out))
    trial = Trial(step, CaseInputs(step), seed=0)
    trial.first()
    captured = step.run()
    assert trial.is_faithful(lambda: captured) is False
    assert trial.is_faithful(step.run) is True


@pytest.mark.parametrize(("stream", "launches"), [("current", "graph"), ("default", "hold")])
def test_where_no_result_shows_a_graph_to_be_empty_its_time_does(gpu, stream, launches):
    seconds, result = timed(lambda: gpu.kernel(50e-6, stream=stream), "graph")
    assert (seconds, result.figures.launches) == (pytest.approx(50e-6), launches)


def test_tensors_from_any_gpu_arrive_on_the_one_that_a_measured_process_sees(monkeypatch):
    monkeypatch.setattr(torch.serialization, "_package_registry", [])
    torch.serialization.register_package(20, lambda storage: None, lambda storage, where: where)
    pickle.loads(pickle.dumps(sending.Surroundings()))
    assert torch.serialization.default_restore_location(None, "cuda:1") == "cuda:0"
    assert sending.reduced(torch.device("cuda:1")) == (torch.device, ("cuda", 0))


def test_the_forward_pass_before_a_backward_one_is_not_timed(gpu):
    step = timed_call(lambda: gpu.kernel(2e-3))
    step.before = lambda: gpu.kernel(7e-3)
    assert timed(step, "timed")[0] == pytest.approx(2e-3)


def test_peak_memory_is_the_cases_own_with_its_graph_pools(gpu):
    device = CudaEvents()
    gpu.allocated, gpu.peak = 1000, 10**9
    device.start_case()
    gpu.allocated += 300
    gpu.segments = [
        {"segment_pool_id": (0, 0), "total_size": 9000, "allocated_size": 1300},
        {"segment_pool_id": (0, 1), "total_size": 7, "allocated_size": 2},
    ]
    assert device.peak_memory(timed_call(lambda: gpu.kernel(1e-3, memory=50))) == 355


@pytest.mark.parametrize("allocator", ["backend:native", "backend:cudaMallocAsync"])
def test_peak_memory_leaves_out_the_workspace_of_cublas(gpu, monkeypatch, allocator):
    def call():
        gpu.matmul(1e-3)
        gpu.kernel(1e-3, memory=50)

    monkeypatch.setenv("PYTORCH_CUDA_ALLOC_CONF", allocator)
    assert CudaEvents().peak_memory(timed_call(call)) == 50


def test_a_profile_leaves_out_cuptis_own_overhead():
    def call():
        with torch.profiler.record_function("Activity Buffer Request"):
            torch.ones(1)

    names = {entry["name"] for entry in profiling.capture(timed_call(call), on_gpu=False)}
    assert "aten::ones" in names and "Activity Buffer Request" not in names


def test_a_profile_does_not_repeat_a_call_that_is_slow_outside_its_operators():
    calls = []

    def call():
        time.sleep(0.01)
        calls.append(torch.ones(1))

    profiling.capture(timed_call(call), on_gpu=False)
    # Two to learn how long it is, and one for each of the five captures.
    assert len(calls) <= 7


def test_the_scripted_nvml_has_the_real_ones_names_and_arguments():
    real = pytest.importorskip("pynvml")
    for name, ours in vars(pretend_nvml).items():
        if name.startswith("NVML_"):
            assert getattr(real, name) == ours
        elif name.startswith("nvml"):
            inspect.signature(getattr(real, name)).bind(*inspect.signature(ours).parameters)


def watch(uuid, ours=1):
    with Telemetry([uuid]) as telemetry:
        wait_until(lambda: telemetry.during(0, 1e12, ours)["telemetry"].get("watts"))
    return telemetry.during(0, 1e12, ours)


@pytest.mark.parametrize("old_driver", [False, True])
def test_telemetry_is_of_the_card_with_that_uuid(cards, old_driver):
    cards({"reasons": 0x1 | 0x2}, {"sm_mhz": 700, "reasons": 0x4 | 0x40, "old_driver": old_driver})
    assert watch("0000")["cautions"] == []
    seen = watch("0001")
    assert seen["cautions"] == ["throttled (heat, power cap)"]
    medians = {name: seen["telemetry"][name]["median"] for name in ("sm_mhz", "watts", "celsius")}
    assert medians == {"sm_mhz": 700, "watts": 100 if old_driver else 250, "celsius": 60}


def test_a_mean_of_power_counts_only_once_it_is_all_of_the_case(cards):
    cards({"old_driver": True})
    with Telemetry(["GPU-0000"]) as telemetry:
        started = time.time()
        wait_until(lambda: "sm_mhz" in telemetry.during(started, 1e12, 1)["telemetry"])
    early = telemetry.during(started, started + 0.99, 1)["telemetry"]
    assert "watts" not in early
    assert telemetry.during(started - 1, 1e12, 1)["telemetry"]["watts"]["max"] == 100


def test_a_case_that_falls_between_two_readings_is_said_to_be_unwatched(cards):
    cards({})
    with Telemetry(["GPU-0000"]) as telemetry:
        [caution] = telemetry.during(1, 1.05, 1)["cautions"]
    assert "not watched for throttling" in caution


def test_a_power_cap_that_barely_lowers_the_clock_is_no_throttling(cards):
    cards({"sm_mhz": 1500, "reasons": 0x4})
    seen = watch("0000")
    assert (seen["cautions"], seen["telemetry"]["power_capped"]) == ([], 1)


def test_where_nvml_hides_processes_their_memory_tells_of_them(cards):
    cards({"used": 20 << 30})
    assert watch("0000")["cautions"] == ["shared its GPU"]
    cards({})
    with Telemetry(["GPU-0000"]) as telemetry:
        cards({"used": 1 << 30})
        wait_until(lambda: "hides processes" in str(telemetry.during(0, 1e12, 1)["cautions"]))


def test_a_command_on_a_mig_slice_has_its_name_and_a_caution(tmp_path, cards, monkeypatch):
    cards({"slice": "MIG-ab"})
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-ab")
    config = benchmark(
        prints(before="sleep 0.3").replace("cpu,m", "cuda,m"), ["a"], device="cuda", runs=1
    )
    measure(tmp_path, config)
    [run] = results(tmp_path).runs.itertuples()
    assert run.device == "Pretend 100 MIG 1g.10gb"
    assert "MIG slice" in run.cautions and "sm_mhz" in run.details
    assert pending(tmp_path, config) == []


def test_another_model_of_gpu_gets_runs_of_its_own(tmp_path, cards):
    config = benchmark(prints(), ["a"], device="auto", runs=1)
    for name, expected in [("One", ["w"]), ("One", []), ("Other", ["w"]), ("One", [])]:
        cards({"name": name})
        assert pending(tmp_path, config) == expected
        measure(tmp_path, config)


def test_a_process_that_joins_the_card_midway_is_noticed(cards):
    cards({})
    with Telemetry(["GPU-0000"]) as telemetry:
        cards({"processes": 1})
        wait_until(lambda: "shared its GPU" in telemetry.during(0, 1e12, 0)["cautions"])
        assert telemetry.during(0, 1e12, 1)["cautions"] == []
        cards({"processes": 2})
        wait_until(lambda: telemetry.during(0, 1e12, 1)["cautions"] == ["shared its GPU"])


def test_a_card_that_nvml_lacks_is_said_to_be_unwatched(cards):
    cards({})
    with Telemetry(["GPU-other"]) as telemetry:
        assert "not watched" in telemetry.during(0, 1e12, 1)["cautions"][0]


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        (None, ["GPU-0000", "GPU-0001"]),
        ("", []),
        ("1, 0", ["1", "0"]),
        ("0,-1,1", ["0"]),
        ("MIG-ab", ["MIG-ab"]),
    ],
)
def test_visible_gpus_are_as_cuda_reads_the_variable(cards, monkeypatch, listed, expected):
    cards({}, {})
    if listed is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    assert gpus.visible() == expected


@pytest.mark.parametrize(
    ("listed", "expected"),
    [(None, "0 PCI_BUS_ID"), ("GPU-0001", "1 PCI_BUS_ID"), ("1", "1 "), ("MIG-ab", "MIG-ab ")],
)
def test_a_command_gets_its_card_by_number(tmp_path, cards, monkeypatch, listed, expected):
    cards({"slice": "MIG-ab"}, {})
    if listed:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    command = prints(before='echo "$CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER" > seen')
    measure(tmp_path, benchmark(command, ["a"], device="cuda", runs=1))
    assert (tmp_path / "seen").read_text() == f"{expected}\n"


def test_cpu_runs_do_not_satisfy_a_call_with_a_gpu(tmp_path, cards):
    cards()
    config = benchmark(prints(), device="auto")
    measure(tmp_path, config)
    assert pending(tmp_path, config) == []
    assert "device is cuda, but no GPU" in measure(
        tmp_path, benchmark(prints(), device="cuda"), status=2
    )
    cards({})
    measure(tmp_path, config)
    kinds = [run["header"]["device_kind"] for run in stored_runs(tmp_path)]
    assert kinds == ["cpu"] * 4 + ["cuda"] * 4
    assert pending(tmp_path, config) == []
    assert "gpus is 2, but this machine offers 1" in measure(
        tmp_path, benchmark({"command": prints(), "gpus": 2}, device="cuda"), status=2
    )


def test_a_named_gpu_that_is_not_there_is_no_gpu(tmp_path, cards, monkeypatch):
    cards()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert "no GPU" in measure(tmp_path, benchmark(prints(), device="cuda"), status=2)


WORKLOAD = """
import pretend_cuda

def workload(microseconds, factor):
    def call():
        pretend_cuda.GPU.kernel(microseconds * factor * 1e-6, memory=4096)
        return 1.0
    return call
"""


def test_a_whole_job_on_the_pretend_gpu(tmp_path, cards):
    cards({"reasons": 0x20, "processes": 1})
    write(tmp_path / "work.py", WORKLOAD)
    config = benchmark(
        {"file": "work.py", "params": {"microseconds": [5, 2000]}},
        {"a": {"args": {"factor": 1}}, "b": {"args": {"factor": 2}}},
        device="auto",
        runs=1,
        timing={"warmup": 0.01},
    )
    measure(tmp_path, config)
    found = results(tmp_path)
    times = found.summary[found.summary["metric"] == "time"].sort_values("value")
    assert times["value"].tolist() == pytest.approx([5e-6, 10e-6, 2e-3, 4e-3])
    assert ["graph" in method for method in times["method"]] == [True, True, False, False]
    assert set(found.summary["device"]) == {"Pretend 100"}
    assert set(found.summary["value"][found.summary["metric"] == "peak_memory"]) == {4096}
    assert verdicts(found.comparisons, "accuracy") == {"b": "same"}
    assert set(found.runs["driver"]) == {"999.1"}
    assert all("shared its GPU" in cautions for cautions in found.runs["cautions"])


QUICKLY = {"device": "auto", "runs": 1, "timing": {"warmup": 0}, "rates": False, "profile": False}
EXTENSION = """
import torch
import pretend_cuda

def workload(way, plain):
    gpu = pretend_cuda.GPU
    x, between, out = (torch.randn(8, device="cpu") for _ in range(3))

    def call(x):
        if way == "allocates" and not plain:
            gpu.not_in_a_capture()
        first, last = ("current" if plain or way != n else "default" for n in ("first", "last"))
        gpu.kernel(40e-6, effect=lambda: torch.mul(x, 2, out=between), stream=first)
        gpu.kernel(60e-6, effect=lambda: torch.add(between, 1, out=out), stream=last)
        if way == "side" and not plain:
            gpu.kernel(1e-3, stream="side")
            gpu.not_in_a_capture()
        return out

    return call, x
"""


def test_what_a_graph_cannot_hold_is_timed_whole_and_all_variants_alike(tmp_path, cards):
    cards({})
    write(tmp_path / "work.py", EXTENSION)
    ways = ["first", "last", "allocates", "captured", "side"]
    variants = {"a": {"args": {"plain": True}}, "b": {"args": {"plain": False}}}
    measure(tmp_path, benchmark({"file": "work.py", "params": {"way": ways}}, variants, **QUICKLY))
    plain, extension = (run["cases"] for run in stored_runs(tmp_path))
    for cases in (plain, extension):
        timers = [case["method"].rpartition(" ")[2] for case in cases]
        assert timers == ["hold", "hold", "hold", "graph", "hold"]
        assert [statistics.median(c["samples"]) for c in cases] == pytest.approx([100e-6] * 5)
    assert [case["mismatch"][:19] for case in extension] == [""] * 4 + ["leaves work running"]


ON_THE_HOST = """
import torch
import pretend_cuda

def workload(kernel, host, is_candidate):
    def call():
        if kernel and not is_candidate:
            pretend_cuda.GPU.kernel(100e-6)
        else:
            pretend_cuda.GPU.host += host if is_candidate else 100e-6
        return 1.0
    return call
"""


def test_where_any_variant_launches_nothing_all_go_by_the_wall_clock(tmp_path, cards):
    cards({})
    write(tmp_path / "work.py", ON_THE_HOST)
    variants = {name: {"args": {"is_candidate": name == "b"}} for name in "ab"}
    workload = {"file": "work.py", "params": {"kernel": [False, True], "host": 5e-3}}
    measure(tmp_path, benchmark(workload, variants, **QUICKLY))
    summary = results(tmp_path).summary
    times = summary.query("metric == 'time'")
    assert set(times["method"]) == {"benchloom: wall clock, waiting for the whole GPU, warm L2"}
    assert sorted(times["value"]) == pytest.approx([100e-6, 100e-6 + LAUNCH_SECONDS, 5e-3, 5e-3])
    assert set(summary.query("metric == 'peak_memory'")["status"]) == {"skipped"}


def test_a_case_keeps_its_timer_through_a_history_or_says_that_it_could_not(tmp_path, cards):
    cards({})
    git(tmp_path, "init", "--quiet")
    config = benchmark({"file": "work.py"}, ["a"], revision="commit", **QUICKLY)
    for microseconds, more in [(227, ""), (232, ""), (232, "pretend_cuda.GPU.not_in_a_capture()")]:
        text = WORKLOAD.replace("microseconds, factor", f"{microseconds=}, factor=1")
        # With torch as its first import, a job's processes are forked from one parent.
        write(tmp_path / "work.py", "import torch" + text.replace("return 1.0", more))
        git(tmp_path, "add", "work.py")
        git(tmp_path, "commit", "--quiet", "--message", "change")
        measure(tmp_path, config)
    times = results(tmp_path).summary.query("metric == 'time'")
    assert [method.rpartition(" ")[2] for method in times["method"]] == ["graph", "graph", "hold"]
    assert times["value"].tolist() == pytest.approx([227e-6, 232e-6, 232e-6])


def test_a_gpu_that_torch_could_not_use_is_measured_once_it_can(tmp_path, cards, monkeypatch):
    cards({})
    write(tmp_path / "work.py", WORKLOAD)
    workload = {"file": "work.py", "params": {"microseconds": 500, "factor": 1}}
    config = benchmark(workload, ["a"], **QUICKLY)
    monkeypatch.setenv("PRETEND_BROKEN", "")
    measure(tmp_path, config)
    assert "ran on the CPU beside a GPU" in measure(tmp_path, config)
    monkeypatch.delenv("PRETEND_BROKEN")
    measure(tmp_path, config)
    assert [run["header"]["device_kind"] for run in stored_runs(tmp_path)] == ["cpu", "cuda"]
    assert pending(tmp_path, config) == []
