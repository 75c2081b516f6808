"""Predicting tiles on a Dask cluster. Points travel with each task, so workers need no shared disk."""

import copy
import logging
import os
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version

from torch import nn

from fewpoint.backbones import infer
from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Tile
from fewpoint.geometry.kernels import thread_count, thread_pool
from fewpoint.inference.tiles import predict_tile
from fewpoint.inference.workers import Workers, working
from fewpoint.training.devices import pick_device, torch_threads

WAIT_SECONDS = 30
_MOST_IN_FLIGHT = 32
_IGNORE_INTERRUPTS = (
    "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"  # we stop our own workers
)


@contextmanager
def cluster_workers(
    network: nn.Module, device: str, *, processes: int | None, scheduler: str | None
) -> Iterator[Workers]:
    """Start `processes` workers on this machine, or use those of a running `scheduler`."""
    if processes is not None and scheduler is not None:
        raise FewpointError("Give either --workers or --scheduler, not both.")
    require(processes is None or processes >= 1, "workers", processes, "1 or more")
    try:
        import distributed
    except ImportError as error:
        raise FewpointError('Workers need Dask. Install it with: pip install "fewpoint[cluster]"') from error

    with ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))  # Dask sets its workers' thread limits in ours
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings(
            "ignore", "Sending large graph"
        )  # a tile travels once, so there is nothing to save
        address = scheduler or stack.enter_context(
            distributed.LocalCluster(
                n_workers=processes,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                memory_limit=None,
                preload=[_IGNORE_INTERRUPTS],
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
        portable, threads = (
            copy.deepcopy(network).cpu(),
            max(1, thread_count() // processes) if processes else None,
        )

        closing = threading.Event()

        def predict(plan: Plan, tile: Tile) -> Prediction:
            # The tile is part of the task, not scattered data, so a killed worker's task can run again.
            future = client.submit(_Task(plan, portable, device, threads, tile), pure=False)
            try:
                return future.result()
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                if closing.is_set():
                    raise CancelledError from error
                raise FewpointError(
                    "The cluster lost a tile. Check the workers' memory and logs, and run again."
                ) from error

        slots = min(sum(client.nthreads().values()) + 1, _MOST_IN_FLIGHT)
        with working(predict, slots) as workers:
            try:
                yield workers
            finally:
                closing.set()
                client.close()  # ends the waits of tiles in flight


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


class _Task:
    def __init__(self, plan: Plan, network: nn.Module, device: str, threads: int | None, tile: Tile) -> None:
        self.plan, self.network, self.device, self.threads, self.tile = plan, network, device, threads, tile

    def __call__(self) -> Prediction:
        network, threads = self.network.to(pick_device(self.device)), self.threads or 1
        with torch_threads(threads), thread_pool(max(1, thread_count() // threads)) as pool:
            return pool.submit(predict_tile, partial(infer, network), self.plan, self.tile).result()
