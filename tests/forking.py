"""`python -m MODULE` without its seconds of imports: a fork of a process that has done them.

The fork has the test's folder and environment, but Python started before they were set. So it runs
no `sitecustomize` of the test's, and has the installed benchloom whatever PYTHONPATH says.
"""

import gc
import multiprocessing
import os
import re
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
# These variables act only as a process starts.
_READ_AT_START = re.compile(r"LD_|LC_|LANG|TZ$|PYTHON(?!PATH)")
_SECONDS = 900


def run_module(module, arguments, cwd, **options):
    """Like `subprocess.run`. Its two streams come back together, as `stdout` and `stderr`.

    With any of that function's `options`, it starts a new Python.
    """
    command = [module, *map(str, arguments)]
    changed = os.environ.items() ^ _BEFORE_ANY_TEST.items()
    if not (options or any(_READ_AT_START.match(name) for name, _ in changed)):
        return _run_forked(command, cwd)
    printing = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=cwd, timeout=_SECONDS, **printing, **options
    )
    done.stderr = done.stdout
    return done


def _run_forked(command, cwd):
    _start_server()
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
