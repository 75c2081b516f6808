"""The training loop that every backbone, head and recipe runs through."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.training import distributed
from fewpoint.training.checkpoints import Journal, LongRun
from fewpoint.training.devices import pick_device, to_device
from fewpoint.training.optimiser import Optimiser, Schedule

B = TypeVar("B")
N = TypeVar("N", bound=nn.Module)


class Term(NamedTuple):
    """One part of a loss: its mean over the `count` things, such as labels, that this process holds."""

    mean: Tensor
    count: float | Tensor  # type: ignore[assignment]


def fit(
    network: N,
    batches: Callable[[int], B],
    loss: Callable[[N, B, int], Tensor | Sequence[Term]],
    schedule: Schedule,
    *,
    device: str | torch.device = "auto",
    seed: int = 0,
    on_epoch: Callable[[int], None] | None = None,
    task: str = "Training",
    run: LongRun | None = None,
) -> N:
    """Train `network` in place, and return it on `device` in evaluation mode.

    Args:
        network: Holds every parameter to train, including any that only the loss uses.
        batches: The batch for a step, counted from 0, as tensors in any dataclass, tuple or list. It must
            depend on the step alone for a run to resume exactly. In a process group it gives this
            process's share.
        loss: Takes the network, a batch and the epoch, counted from 1. In a process group, every process
            must return the same number of terms; each is then averaged over the counts of all.
        schedule: The length of the run, and its optimiser.
        device: As for `pick_device`.
        seed: With the step, this seeds torch's own random numbers, as dropout uses them. The caller's
            generator is left as it was.
        on_epoch: Called with each epoch's number before it starts. It may leave the network in any mode.
        task: The name to report progress under.
        run: Checkpoints, curves, precision and prefetching.
    """
    device, run = pick_device(device), run or LongRun()
    network.to(device)
    optimiser = Optimiser(network.parameters(), schedule)
    objective: nn.Module = _Objective(network, loss)
    precision = torch.autocast(device.type, torch.bfloat16) if run.mixed_precision else nullcontext()
    gpus = [device.index or 0] if device.type == "cuda" else []

    with ExitStack() as stack:
        stack.enter_context(torch.enable_grad())
        stack.enter_context(torch.random.fork_rng(gpus))
        generators = [torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)]
        journal = stack.enter_context(Journal(run, network, optimiser, schedule))
        step = journal.resume()
        if distributed.world_size() > 1:
            objective = nn.parallel.DistributedDataParallel(objective)

        while step < schedule.steps:
            epoch = step // schedule.steps_per_epoch + 1
            if on_epoch:
                on_epoch(epoch)
            network.train()
            for batch in _fetch(batches, range(step, epoch * schedule.steps_per_epoch), run.workers):
                for generator in generators:
                    generator.manual_seed(hash((seed, step, distributed.rank())) % 2**63)
                with precision:
                    value = objective.forward(
                        batch if device.type == "cpu" else to_device(batch, device), epoch
                    )
                if value.requires_grad:
                    value.backward()
                optimiser.step(schedule.rate(step))
                step += 1
                journal.record(step, value)
                progress.report(task, step, schedule.steps)
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise FewpointError("Training diverged: the weights are no longer finite. Lower the learning rate.")
    return network.eval()


class _Objective(nn.Module):
    """The whole loss as one module, so that DistributedDataParallel sees every use of every parameter."""

    def __init__(self, network: nn.Module, loss: Callable[..., Tensor | Sequence[Term]]) -> None:
        super().__init__()
        self.network, self._loss = network, (loss,)  # in a tuple, a loss that is a module stays unregistered

    def forward(self, batch: Any, epoch: int) -> Tensor:
        result = self._loss[0](self.network, batch, epoch)
        terms = [Term(result, 1)] if isinstance(result, Tensor) else result
        if distributed.world_size() == 1:
            return sum((term.mean for term in terms[1:]), terms[0].mean)

        counts = torch.tensor([float(term.count) for term in terms], device=terms[0].mean.device)
        totals = counts.clone()
        torch.distributed.all_reduce(totals)
        # Gradients are averaged over processes, hence the factor of their number.
        shares = counts * distributed.world_size() / totals.clamp(min=1e-30)
        value = (torch.stack([term.mean.float() for term in terms]) * shares).sum()
        # A process with no labels may use no parameter, and the others would wait for its gradients for ever.
        return value + sum(p.flatten()[:0].sum() for p in self.network.parameters() if p.requires_grad)


def _fetch(batches: Callable[[int], B], steps: range, workers: int) -> Iterator[B]:
    """The batches of `steps` in order, made ahead of time on `workers` threads."""
    if not workers:
        yield from map(batches, steps)
        return
    from fewpoint.geometry.kernels import thread_pool

    with thread_pool(workers) as pool:
        ahead = [pool.submit(batches, step) for step in steps[:workers]]
        for step in steps[workers:]:
            ahead.append(pool.submit(batches, step))
            yield ahead.pop(0).result()
        yield from (future.result() for future in ahead)
