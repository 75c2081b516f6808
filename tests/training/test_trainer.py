import copy
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch import nn

from fewpoint.core.errors import FewpointError
from fewpoint.training.checkpoints import LongRun
from fewpoint.training.devices import pick_device
from fewpoint.training.optimiser import Schedule
from fewpoint.training.trainer import fit

SCHEDULE = Schedule(epochs=3, steps_per_epoch=4, lr=0.05, weight_decay=0.1, clip=0.5)


def network(dropout=0.0):
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Linear(3, 8, bias=False), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(dropout), nn.Linear(8, 1)
    )


def batches(step):
    return torch.randn(16, 3, generator=torch.Generator().manual_seed(step))


def loss(model, batch, epoch):
    return (model(batch)[:, 0] - epoch * batch.prod(1)).square().mean()


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [("adamw", "AdamW", {}), ("adam", "Adam", {}), ("sgd", "SGD", {"momentum": 0.9})],
)
def test_training_agrees_with_torch_optim(name, kind, options):
    reference = network()
    optimiser = getattr(torch.optim, kind)(reference.parameters(), lr=0.05, weight_decay=0.1, **options)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 12, eta_min=1e-3)
    for step in range(12):
        optimiser.zero_grad()
        loss(reference, batches(step), step // 4 + 1).backward()
        nn.utils.clip_grad_norm_(reference.parameters(), 0.5)
        optimiser.step()
        cosine.step()
    trained = fit(network(), batches, loss, replace(SCHEDULE, optimiser=name, final_lr=1e-3), device="cpu")
    torch.testing.assert_close(trained.state_dict(), reference.state_dict())


def test_milestones_and_warmup_shape_the_rate():
    schedule = Schedule(
        epochs=100, steps_per_epoch=2, lr=1, decay="steps", milestones=(0.7, 0.9), warmup=0.02
    )
    rates = [schedule.rate(step) for step in (0, 3, 139, 140, 179, 180)]
    assert rates == pytest.approx([0.25, 1, 1, 0.1, 0.1, 0.01])


def test_training_does_not_import_the_compiler():
    code = """
import sys, torch
from fewpoint.training.trainer import Schedule, fit
for name in "adamw", "adam", "sgd":
    schedule = Schedule(epochs=1, steps_per_epoch=2, lr=0.1, optimiser=name, clip=1)
    fit(torch.nn.Linear(1, 1), lambda step: torch.ones(1), lambda n, b, e: n(b).sum(), schedule, device="cpu")
sys.exit("torch._dynamo" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_seed_decides_dropout_and_the_callers_generator_is_left_alone():
    start = network(0.5)
    state = torch.get_rng_state()
    a, b, c = (fit(copy.deepcopy(start), batches, loss, SCHEDULE, seed=seed)[0].weight for seed in (1, 1, 2))
    assert torch.equal(a, b)
    assert not torch.equal(a, c)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_a_run_stopped_within_an_epoch_resumes_exactly(tmp_path, optimiser):
    schedule = replace(SCHEDULE, optimiser=optimiser)
    run, asked = LongRun(checkpoint=tmp_path / "run", checkpoint_seconds=0), []

    def stops_once(step):
        asked.append(step)
        if asked == list(range(7)):
            raise KeyboardInterrupt
        return batches(step)

    with pytest.raises(KeyboardInterrupt):
        fit(network(0.5), stops_once, loss, schedule, run=run)
    resumed = fit(network(0.5), stops_once, loss, schedule, run=run)
    assert asked == [*range(7), *range(6, 12)]
    unbroken = fit(network(0.5), batches, loss, schedule, run=LongRun(workers=2))
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path):
    run = LongRun(checkpoint=tmp_path / "run")
    fit(network(), batches, loss, SCHEDULE, run=run)
    saved = run.checkpoint.read_bytes()
    with pytest.raises(FewpointError, match="epochs was 3, not 4"):
        fit(network(), batches, loss, replace(SCHEDULE, epochs=4), run=run)
    with pytest.raises(FewpointError, match="network differs"):
        fit(nn.Linear(3, 1), batches, loss, SCHEDULE, run=run)
    assert run.checkpoint.read_bytes() == saved
    run.checkpoint.write_bytes(saved[:-10])
    with pytest.raises(FewpointError, match="not a checkpoint"):
        fit(network(), batches, loss, SCHEDULE, run=run)


def test_tensorboard_reads_the_curves(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    fit(network(), batches, loss, SCHEDULE, run=LongRun(curves=tmp_path))
    events = EventAccumulator(str(tmp_path)).Reload().Scalars("loss")
    assert [event.step for event in events] == list(range(1, 13))
    assert events[0].value == pytest.approx(loss(network(), batches(0), 1).item(), rel=1e-4)


def test_mixed_precision_computes_in_bfloat16_and_keeps_full_weights():
    model, seen = network(), set()
    model[0].register_forward_hook(lambda module, inputs, output: seen.add(output.dtype))
    fit(model, batches, loss, SCHEDULE, run=LongRun(mixed_precision=True))
    assert (seen, model[0].weight.dtype) == ({torch.bfloat16}, torch.float32)


def test_divergence_is_an_error():
    with pytest.raises(FewpointError, match="diverged"):
        fit(network(), batches, loss, replace(SCHEDULE, optimiser="sgd", lr=1e9, clip=None))


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta", ""])
def test_an_unusable_device_is_named(name):
    with pytest.raises(FewpointError, match=f"'{name}' cannot be used"):
        pick_device(name)
