"""Importing torch for a command's workers once, and while the command imports it for itself."""

import multiprocessing
import os
import sys
from contextlib import suppress

_METHOD = "DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD"


def prepare_workers() -> None:
    """Start a process for Dask to fork them from. Call it before importing Dask, and only from a command."""
    if sys.platform == "linux" and _METHOD not in os.environ:  # elsewhere, forking is missing or unsafe
        from multiprocessing import forkserver

        multiprocessing.set_forkserver_preload(["fewpoint.inference.remote", "distributed"])
        with suppress(OSError):  # no place for its socket, so workers start as usual
            forkserver.ensure_running()
            os.environ[_METHOD] = "forkserver"
