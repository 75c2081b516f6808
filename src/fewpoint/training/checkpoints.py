"""What a run of hours needs: checkpoints that resume exactly, and curves for TensorBoard."""

import json
import logging
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require
from fewpoint.training import distributed
from fewpoint.training.optimiser import Optimiser, Schedule

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class LongRun:
    """Options for long training.

    Attributes:
        checkpoint: A file to save the run in, and to resume from if it exists.
        checkpoint_seconds: The time between saves. The last step is always saved.
        identity: Settings, as JSON values, that a checkpoint must share with the run to be resumed by it.
        curves: A folder for TensorBoard's files.
        mixed_precision: Whether to compute in bfloat16 where torch finds that safe.
        workers: Threads that prepare batches while the device trains.
    """

    checkpoint: Path | None = None
    checkpoint_seconds: float = 120.0
    identity: dict[str, Any] = field(default_factory=dict)
    curves: Path | None = None
    mixed_precision: bool = False
    workers: int = 0

    def __post_init__(self) -> None:
        require(self.workers >= 0, "workers", self.workers, "0 or more")
        require(self.checkpoint_seconds >= 0, "checkpoint_seconds", self.checkpoint_seconds, "0 or more")


class Journal:
    """Keeps a run's checkpoint and curves. In a process group, only the first process touches the disk.

    Batches and random numbers follow from the step, so weights, optimiser and step are a run's whole state.
    """

    def __init__(self, run: LongRun, network: nn.Module, optimiser: Optimiser, schedule: Schedule) -> None:
        self._run, self._network, self._optimiser, self._schedule = run, network, optimiser, schedule
        self._leads = distributed.rank() == 0
        self._saved_at = time.monotonic()
        self._curves: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._curves:
            self._curves.close()

    def resume(self) -> int:
        """Restore the checkpoint, if there is one, and return the number of steps already taken."""
        step = 0
        if self._run.checkpoint and (saved := distributed.gather(self._read() if self._leads else None)[0]):
            step, tensors = saved
            for name, tensor in self._state().items():
                tensor.copy_(tensors[name])
            log.info(
                "Resuming from %s after step %d of %d.", self._run.checkpoint, step, self._schedule.steps
            )
        if self._run.curves and self._leads:
            try:
                from torch.utils.tensorboard import SummaryWriter
            except ImportError as error:
                raise FewpointError("Curves need TensorBoard: pip install 'fewpoint[curves]'.") from error
            self._curves = SummaryWriter(str(self._run.curves), purge_step=step + 1)
        return step

    def record(self, step: int, loss: Tensor) -> None:
        """Note that `step` steps are done."""
        if self._curves:
            self._curves.add_scalar("loss", loss.item(), step)
            self._curves.add_scalar("learning rate", self._schedule.rate(step - 1), step)
        if self._run.checkpoint and self._leads:
            due = time.monotonic() - self._saved_at >= self._run.checkpoint_seconds
            if due or step == self._schedule.steps:
                self._write(self._run.checkpoint, step)

    def _state(self) -> dict[str, Tensor]:
        state = {f"network.{name}": tensor for name, tensor in self._network.state_dict().items()}
        for kind, tensors in self._optimiser.state.items():
            state |= {f"optimiser.{kind}.{i}": tensor for i, tensor in enumerate(tensors)}
        return state

    def _identity(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self._schedule) | self._run.identity))

    def _write(self, path: Path, step: int) -> None:
        from safetensors.torch import save

        from fewpoint.io import atomic

        state = {name: t.to("cpu", copy=True).contiguous() for name, t in self._state().items()}
        if not all(torch.isfinite(tensor).all() for tensor in state.values()):
            raise FewpointError(f"Training diverged by step {step}. Lower the learning rate.")
        with atomic(path) as temporary:
            temporary.write_bytes(save(state, {"step": str(step), "run": json.dumps(self._identity())}))
        if self._curves:
            self._curves.flush()
        self._saved_at = time.monotonic()

    def _read(self) -> tuple[int, dict[str, Tensor]] | None:
        from safetensors import SafetensorError, safe_open

        path = self._run.checkpoint
        if not (path and path.exists()):
            return None
        remedy = "Delete it to start again, or write this run elsewhere."
        try:
            with safe_open(path, "pt") as file:
                step, theirs = int(file.metadata()["step"]), json.loads(file.metadata()["run"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
            raise FewpointError(f"{path} is not a checkpoint ({error}). {remedy}") from error
        ours = self._identity()
        changes = [f"{k} was {theirs.get(k)}, not {v}" for k, v in ours.items() if theirs.get(k) != v]
        if not changes and _shapes(tensors) != _shapes(self._state()):
            changes = ["its network differs"]
        if changes:
            raise FewpointError(f"{path} belongs to another run: {'; '.join(changes)}. {remedy}")
        return step, tensors


def _shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
