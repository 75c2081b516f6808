"""Predicting on a Dask cluster: whole jobs where its workers see the files, and else tile by tile."""

import copy
import logging
import os
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from torch import nn

from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Tile
from fewpoint.geometry.kernels import thread_count
from fewpoint.inference.crew import Crew, Hire, threads
from fewpoint.inference.remote import RemotePredictor, Task, sizes_of
from fewpoint.inference.workers import MOST_TILES, working

log = logging.getLogger(__name__)

WAIT_SECONDS = 30
_MOST_IN_FLIGHT = 32
_ON_START = """
import gc, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)  # we stop our own workers
gc.set_threshold(200_000)  # frequent collections slow the import of torch
"""
_UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


@contextmanager
def cluster_crews(
    network: nn.Module,
    device: str,
    scans: Sequence[Path],
    folder: Path,
    *,
    processes: int | None,
    scheduler: str | None,
) -> Iterator[Hire]:
    """Start `processes` workers on this machine, or use those of a running `scheduler`.

    For a scheduler, the paths of the `scans` and of the results' `folder` must be absolute.
    """
    if processes is not None and scheduler is not None:
        raise FewpointError("Give either --workers or --scheduler, not both.")
    require(processes is None or processes >= 1, "workers", processes, "1 or more")
    try:
        import dask.config
        import distributed
    except ImportError as error:
        raise FewpointError('Workers need Dask. Install it with: pip install "fewpoint[cluster]"') from error

    with ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))  # Dask sets its workers' thread limits in ours
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings(
            "ignore", "Sending large graph"
        )  # a tile travels once, so there is nothing to save
        stack.enter_context(dask.config.set({} if scheduler else _UNWATCHED))
        address = scheduler or stack.enter_context(
            distributed.LocalCluster(
                n_workers=processes,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                memory_limit=None,
                preload=[_ON_START],
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            client = stack.enter_context(
                distributed.Client(address, timeout=WAIT_SECONDS, set_as_default=False)
            )
            client.wait_for_workers(processes or 1, WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise FewpointError(
                f"No workers answer at {scheduler or 'this machine'}: {error}. "
                "Start them with 'dask scheduler' and 'dask worker ADDRESS'."
            ) from error
        ours = version("fewpoint")
        for worker, theirs in client.run(version, "fewpoint", on_error="return").items():
            if theirs != ours:
                raise FewpointError(
                    f"The worker at {worker} does not have fewpoint {ours}. Install it there."
                )
        predictor, closing = RemotePredictor(copy.deepcopy(network).cpu(), device), threading.Event()
        cores, slots = (
            max(1, thread_count() // processes) if processes else 1,
            sum(client.nthreads().values()),
        )
        is_shared = not scheduler or _share_storage(client, scans, folder)

        def submit(job: Callable[[], Any]) -> Callable[[], Any]:
            # A tile is part of its task, not scattered data, so a killed worker's task can run again.
            return partial(_result_of, client.submit(Task(job, cores), pure=False), closing)

        def predict(plan: Plan, tile: Tile) -> Prediction:
            return submit(partial(predictor.predict, plan, tile))()

        def hire(jobs: int, *, movable: bool = True) -> AbstractContextManager[Crew]:
            """A few jobs would leave most workers idle, so their tiles are sent out instead."""
            if is_shared and movable and jobs >= max(2, min(slots, MOST_TILES)):
                return nullcontext(Crew(submit, slots, predictor.start))
            return threads(lambda _: nullcontext(workers), jobs)

        with working(predict, min(slots + 1, _MOST_IN_FLIGHT)) as workers:
            try:
                yield hire
            finally:
                closing.set()
                client.close()  # ends the waits of tiles in flight


def _share_storage(client: Any, scans: Sequence[Path], folder: Path) -> bool:
    """Whether every worker has the scans, and sees a file that was just made where the results will be."""
    place = next(each for each in (folder, *folder.parents) if each.exists())
    with suppress(OSError), tempfile.NamedTemporaryFile(dir=place, prefix=".fewpoint-") as probe:
        ours = sizes_of(paths := [Path(probe.name), *scans])
        if all(theirs == ours for theirs in client.run(sizes_of, paths, on_error="return").values()):
            return True
    log.info("Not every worker sees the scans and %s, so this machine reads and writes for them.", folder)
    return False


def _result_of(future: Any, closing: threading.Event) -> Any:
    import distributed

    try:
        result, lines = future.result()
    except (distributed.KilledWorker, distributed.CancelledError) as error:
        if closing.is_set():
            raise CancelledError from error
        raise FewpointError(
            "The cluster lost a job. Check the workers' memory and logs, and run again."
        ) from error
    for level, line in lines:
        log.log(level, "%s", line)
    return result


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)
