"""`python -m MODULE` without its seconds of imports: a fork of a process that has done them.

The fork has the test's folder and environment, but Python started before they were set. A test
of what happens as Python starts, or of which copy of benchloom it imports, needs `subprocess`.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from contextlib import chdir
from multiprocessing import forkserver
from pathlib import Path

_IMPORTED = [
    *("snakemake.cli", "snakemake.report.html_reporter", "smart_open", "scipy.special"),
    *("benchloom.pipeline.project", "benchloom.pipeline.measure", "benchloom.pipeline.read_back"),
]
_BEFORE_ANY_TEST = dict(os.environ)
_SECONDS = 900


def run_module(module, arguments, cwd):
    """Like `subprocess.run`. Its two streams come back together, as `stdout` and `stderr`."""
    _start_server()
    command = [module, *map(str, arguments)]
    with tempfile.NamedTemporaryFile() as output:
        given = command, cwd, dict(os.environ), output.name
        process = multiprocessing.get_context("forkserver").Process(target=_become, args=given)
        process.start()
        try:
            process.join(_SECONDS)
            printed = Path(output.name).read_text()
            if process.is_alive():
                raise subprocess.TimeoutExpired(command, _SECONDS, printed)
        finally:
            process.kill()
    return subprocess.CompletedProcess(command, process.exitcode, printed, printed)


def _start_server():
    """Start it if need be, without the settings of the test that happens to come first."""
    from unittest import mock  # here, as each fork imports this module

    forkserver.set_forkserver_preload(_IMPORTED)
    with mock.patch.dict(os.environ, _BEFORE_ANY_TEST, clear=True), chdir("/"):
        forkserver.ensure_running()


def _become(command, cwd, env, output):
    # Else the first collection would go through every imported object.
    gc.freeze()
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(file, stream)
    os.close(file)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.path[:0] = [str(cwd), *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    sys.argv[:] = command
    # A fork would otherwise start its own processes from this server.
    multiprocessing.set_start_method(None, force=True)
    runpy.run_module(command[0], run_name="__main__", alter_sys=True)
