"""Where one call's time goes, by operator and kernel."""

import re
import time
from typing import Any

import torch

from ...subject import TimedCall

_CAPTURES = 5
_OWN_TIMES = "host_time_self", "device_time_self"
# A capture's first call finds cold caches, so quick calls are repeated for about this long.
_CAPTURE_SECONDS, _MOST_CALLS = 5e-3, 30
# Inductor names a graph's call by its cache key, which would match in no other variant or build.
_CACHE_KEY = re.compile(r"(?<=^## Call CompiledFxGraph) \w+")
# What CUPTI reports of its own overhead, which torch lists among the operators; and our own wait.
_NOT_THE_WORKLOADS = (
    *("Activity Buffer Request", "Buffer Flush", "Instrumentation", "Resource"),
    *("Command Buffer Full", "Lazy Function Loading", "Runtime Triggered Module Loading"),
    *("Driver Compiler", "UVM Activity Init", "cudaDeviceSynchronize"),
)


def capture(timed: TimedCall, on_gpu: bool) -> list[dict[str, Any]]:
    """Figures in seconds for one call, from the median of a few captures."""
    # The first capture pays for starting the profiler, and only tells how long a call is.
    first = _capture_calls(timed, on_gpu, 1)
    seconds = max(sum(entry.get(name, 0) for entry in first) for name in _OWN_TIMES)
    if not timed.before and seconds < _CAPTURE_SECONDS:
        # The operators' times leave out Python's own, which may be nearly all of the call.
        started = time.perf_counter()
        timed.run()
        seconds = max(seconds, time.perf_counter() - started)
    calls = 1 if timed.before else int(_CAPTURE_SECONDS / max(seconds, 1e-6))
    captures = [
        _capture_calls(timed, on_gpu, min(max(calls, 1), _MOST_CALLS)) for _ in range(_CAPTURES)
    ]
    spent = "device_time_self" if on_gpu else "host_time_self"
    captures.sort(key=lambda entries: sum(entry.get(spent, 0) for entry in entries))
    return captures[_CAPTURES // 2]


def _capture_calls(timed: TimedCall, on_gpu: bool, calls: int) -> list[dict[str, Any]]:
    activities = [torch.profiler.ProfilerActivity.CPU]
    if on_gpu:
        activities.append(torch.profiler.ProfilerActivity.CUDA)
    if timed.before:
        timed.before()
    if on_gpu:
        torch.cuda.synchronize()
    with torch.profiler.profile(activities=activities) as profile:
        for _ in range(calls):
            timed.run()
        if on_gpu:
            torch.cuda.synchronize()
    return mean_call(profile.events(), on_gpu, calls)


def mean_call(events: Any, on_gpu: bool, calls: int) -> list[dict[str, Any]]:
    """The figures of one call, from the profiler's events of so many."""
    for event in events:
        if event.name in _NOT_THE_WORKLOADS:
            # Such an event shares its id with the operator that it interrupts, so torch gives it
            # that operator's kernels too, and every parent's total would count them twice.
            event.kernels.clear()
    totals: dict[tuple[str, str], dict[str, float]] = {}
    for event in events.key_averages():
        kind, figures = _figures(event, on_gpu)
        total = totals.setdefault((kind, _CACHE_KEY.sub("", event.key)), {})
        for name, value in figures.items():
            total[name] = total.get(name, 0) + value / calls
    return [
        {"kind": kind, "name": name, **total} for (kind, name), total in totals.items() if total
    ]


def _figures(event: Any, on_gpu: bool) -> tuple[str, dict[str, float]]:
    if event.key in _NOT_THE_WORKLOADS:
        return "operator", {}
    if event.device_type != torch._C._autograd.DeviceType.CPU:
        # The profiler also draws annotations on the device's timeline, over their kernels.
        if getattr(event, "is_user_annotation", False):
            return "kernel", {}
        return "kernel", {"calls": event.count, "device_time_self": event.device_time_total / 1e6}
    microseconds = {
        "host_time_self": event.self_cpu_time_total,
        "host_time_total": event.cpu_time_total,
    }
    if on_gpu:
        microseconds["device_time_self"] = event.self_device_time_total
        microseconds["device_time_total"] = event.device_time_total
    return "operator", {"calls": event.count, **{k: v / 1e6 for k, v in microseconds.items()}}
