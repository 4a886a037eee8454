"""Pairs of files in which something got worse, in shapes that could hide it from a gate."""

import re

import pytest
from click.testing import CliRunner

from benchloom.cli.main import main
from tests.support import write

TRIPS, CANNOT_JUDGE = 1, 2
MANY = "gemm,1.5\nscan,3.5\n" * 1600

# `«a¦b»` is `a` in the old file and `b` in the new one.
PAIRS = {
    "lone objects that name cases": (
        '{"model": "m", "prefill": {"time_ms": 100.5}}\n'
        '{"model": "m", "decode": {"time_ms": «10.5¦20.5»}}\n',
        TRIPS,
    ),
    "a status around the rows": (
        '{"status": "«ok¦failed»", "results": [{"name": "gemm", "time_ms": 1.5}]}',
        TRIPS,
    ),
    "a maximum beside a sweep": ("op,bs=1 (ms),bs=8 (ms),max_mem_mb\na,1.5,9.5,«100¦200»\n", TRIPS),
    "a percentile beside runs": (
        "op,Run 1 (ms),Run 2 (ms),p99 latency (ms)\na,1.5,1.6,«2.5¦9.5»\n",
        TRIPS,
    ),
    "a program called diff": ("name,time_ms\nparse,9.5\npatch,3.5\ndiff,«1.5¦4.5»\n", TRIPS),
    "an operator called sum, in a long table": (f"name,time_ms\n{MANY}sum,«3.5¦9.5»\n", TRIPS),
    "a check among named values": ("metric,value\ntime_ms,1.5\ncorrect,«true¦false»\n", TRIPS),
    "an error among named values": ("metric,value\ntime_ms,1.5\nerror,«none¦OOM»\n", TRIPS),
    "a time beside named values": ("op,metric,value,runtime\na,loss,0.5,«1.5¦4.5»\n", TRIPS),
    "failed trials": ("op,trial,time_ms\na,1,1.5\na,2,«1.6¦OOM»\na,3,«1.4¦OOM»\n", CANNOT_JUDGE),
    "whole numbers in a list": ("times (ms): [10.5, «10.6, 10.4¦21, 20.9»]\n", TRIPS),
    "minutes and seconds": ("build: «1¦2» min 5.2 s\ntest: 3 min 4.5 s\n", TRIPS),
    "a size after a time": ("gemm: 1.5 ms, «120¦240» MB\n", TRIPS),
    "a rate in a remark": ("gemm: 1.5 ms (85.2% of peak, «120.5¦60.5» TFLOPS)\n", CANNOT_JUDGE),
    "a line called diff": ("parse: 9.5 ms\npatch: 3.5 ms\ndiff: «1.5¦4.5» ms\n", CANNOT_JUDGE),
    "a mark after a time": ("gemm: 1.5 ms «PASSED¦FAILED»\n", CANNOT_JUDGE),
    "a status under a time": ("gemm: 1.5 ms\nstatus: «ok¦failed»\n", CANNOT_JUDGE),
    "another word for a check": ("gemm: 1.5 ms\nvalidation: «passed¦failed»\n", CANNOT_JUDGE),
    "a check under named lines": ("gemm: 1.5 ms\ncorrectness: «PASS¦FAIL»\n", TRIPS),
    "a remark on the output": ("gemm: 1.5 ms («correct¦incorrect»)\n", CANNOT_JUDGE),
    "a loss that is no number": ("step 1: loss «2.5¦nan», time 10.5 ms\n", CANNOT_JUDGE),
    "sizes in several units": ("h2d 4 KB: 0.5 ms\nh2d 4 MB: «0.52¦0.70» ms\n", TRIPS),
    "a kernel with speedup in its name": ("op,ms\ngemm,2.5\nspeedup_kernel,«3.5¦9.5»\n", TRIPS),
    "an error in its own words": ("metric,value\ntime_ms,1.5\nerror,«none¦bad launch»\n", TRIPS),
    "a line that looks like a difference of later ones": (
        "add: 2.5 ms\ndiff: «1.0¦3.5» ms\nmul: 6.0 ms\n",
        CANNOT_JUDGE,
    ),
    "a record with an error for its time": (
        '[{"name": "a", "time_ms": 2.5}, {"name": "b", «"time_ms": 3.5¦"error": "OOM"»}]',
        TRIPS,
    ),
    "a count around the rows": (
        '{"passed": «2¦3», "check": false, "results": [{"name": "a", "time_ms": «2.5¦5.5»}]}',
        TRIPS,
    ),
    "a kernel that is named like a ratio": (
        "name,time_ms\nbefore,2.5\nafter,1.5\nratio1,«3.5¦9.5»\n",
        TRIPS,
    ),
    "a size beside the times of sides": (
        '{"baseline": {"time_ms": 9.5, "size_mb": 20.95},'
        '"int8": {"time_ms": 2.5, "size_mb": «2.59¦25.9»}}',
        TRIPS,
    ),
    "a column of best times": ("op,best,avg time (ms)\na,«1.5¦4.5»,5.5\n", CANNOT_JUDGE),
    "a rate in bold": ("__decode 26.5s · «34.9¦3.4»tok/s__\n", TRIPS),
    "a bare number above bare times": (
        "gemm: «1.430046¦4.430046»\n\nsetup time: 0.25\ntotal time: 6.5\n",
        CANNOT_JUDGE,
    ),
    "a rate in an object of latencies": (
        '{"latency": {"mean_ms": 10.5, "qps": «400.5¦200.5»}}',
        TRIPS,
    ),
    "work that is named like a limit": (
        "gemm: 1.5 ms\nconv: 2.5 ms\ninterval tree insert: «1.5¦3.5» ms\n",
        CANNOT_JUDGE,
    ),
    "a setting with a clock's digits": (
        "op,fill,time_ms,tflops\ncopy,0.3333333333333333,«10¦13».0123456789,100.123456789\n"
        "copy,0.6666666666666666,«13¦10».0123456789,101.123456789\n",
        TRIPS,
    ),
    "a count of allocations": ("gemm: 7.5 ns, «0¦50» allocs\n", TRIPS),
    "a very long line": (
        "load time: 0.5 s\n" + "a/b:1.000 - " * 90 + "step_time:«10¦30».125\n",
        CANNOT_JUDGE,
    ),
    "a script's own line above a tool's output": (
        "gemm: «12.5¦25.5» ms\n\n1000 loops, best of 5: 250 usec per loop\n",
        CANNOT_JUDGE,
    ),
    "a size at run time": ("latency: 1.5 ms\nPeak runtime usage: «100¦300» MB\n", TRIPS),
    "a measured size": ("| image | time | size |\n|-|-|-|\n| a | 45.5s | «4.76¦9.52»GB |\n", TRIPS),
    "a remark among errors": (
        "op,time_ms,max_error\na,«1.5¦3.0»,1e-5\nb,2.5,not checked\nc,1.5,\n",
        TRIPS,
    ),
    "a time in Chinese": ("gemm: «1500.25¦4500.25» 毫秒, 2.5 token/s\n", TRIPS),
    "a new case that fails": ("name,time_ms\ngemm,2.5\n«¦scan,OOM»\n", CANNOT_JUDGE),
    "a sweep with a float's noise": (
        '{"dropout": [0.1, 0.2, 0.30000000000000004], "time_ms": [2.5, 2.6, «2.7¦5.4»]}',
        TRIPS,
    ),
}


def gate(*paths):
    return CliRunner().invoke(main, ["compare", *map(str, paths), "--fail-on", "worse,broke"])


@pytest.mark.parametrize("kind", PAIRS)
def test_the_gate_does_not_pass(tmp_path, kind):
    text, status = PAIRS[kind]
    old, new = (
        write(tmp_path / f"{side}.txt", re.sub("«(.*?)¦(.*?)»", rf"\{group}", text))
        for group, side in enumerate(("old", "new"), 1)
    )
    assert gate(old, new).exit_code == status


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("tag,op,result,time_ms\nbefore,a,correct,1.5\nafter,a,wrong answer,1.4\n", TRIPS),
        ("tag,model,time_ms\nbefore,large,9.5\nafter,small,3.5\n", CANNOT_JUDGE),
        ("scan: 3.5 ms -> 3.4 ms\ngemm: 9.5 ms -> OOM\n", TRIPS),
        ("gemm: 9.5 ms => oom\n", TRIPS),
        (
            "name  old time/op  new time/op  delta\nA-8  2.5ms ± 1%  2.5ms ± 1%  +0.10%\n\n"
            "name  old alloc/op  new alloc/op  delta\nA-8  16.0B ± 0%  96.0B ± 0%  +500.00%\n",
            TRIPS,
        ),
        ("scan: 3.5 ms -> 3.4 ms\ngemm: 9.5 ms -> segfault\n", CANNOT_JUDGE),
        ('{"total_s": 9.5, "results": [{"name": "a", "before_ms": 1.5, "after_ms": 4.5}]}', TRIPS),
    ],
)
def test_nor_does_it_pass_the_sides_of_one_file(tmp_path, text, status):
    assert gate(write(tmp_path / "results.txt", text)).exit_code == status


@pytest.mark.parametrize(
    "text",
    [
        "latency: 12.5 ms, failed: 0\n",
        "nan check: 1.5 ms\n",
        "gemm: 10.5 ms -> PASS\n",
        "add: 900 GB/s\nrepeat: 700 GB/s\n",
        "1000 loops, best of 5: 250 usec per loop\nWall time: 1.3 s\n",
        "<table>\n<tr><td>\n<pre>\ngemm: 1.5 ms\n</pre>\n</td></tr>\n</table>\n",
        "gemm: 12.5 ms (1.2x faster than baseline 15.0 ms)\n",
        "timeout is 30 s\ngemm: 1.5 ms\n",
        "Time to copy 256 MB from host to device: 12 ms\n",
        "metric,value\ntime_ms,2.5\nerror,n/a\n",
        "step 1 | time 41.2 ms | nan iterations: 0\n",
        "metric,value\ntime_ms,2.5\nerror,false\n",
        "op,dropout,time_ms\na,0.1,2.5\na,0.30000000000000004,3.5\n",
        "batch_size,time_ms\n" + "".join(f"{size},{size}.5\n" for size in range(1, 101)),
    ],
    ids=lambda text: text[:24],
)
def test_sound_results_that_did_not_change_pass(tmp_path, text):
    assert gate(*(write(tmp_path / name, text) for name in ("old.txt", "new.txt"))).exit_code == 0
