import pytest
import torch
import torch.nn.functional as F

from fewpoint.core.errors import FewpointError
from fewpoint.methods import mde_at_loss
from fewpoint.methods.mde_at import calibrates


@pytest.fixture
def batch():
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(3, 20, 5, dtype=torch.float64, generator=generator, requires_grad=True)
    return logits, torch.randint(-1, 5, (3, 20), generator=generator)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize(
    ("epoch", "calibrating"), [(1, False), (50, False), (51, True), (55, True), (56, False)]
)
def test_values_and_gradients_follow_the_formula(batch, epoch, calibrating, smoothing):
    logits, target = batch
    entropy = torch.distributions.Categorical(logits=logits[target >= 0]).entropy()
    plain = F.cross_entropy(
        logits[target >= 0], target[target >= 0], reduction="none", label_smoothing=smoothing
    )
    expected = (plain + 0.01 * entropy if calibrating else plain * entropy.detach()).mean()
    loss = mde_at_loss(logits, target, epoch, label_smoothing=smoothing)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(torch.autograd.grad(loss, logits), torch.autograd.grad(expected, logits))


def test_a_shorter_run_scales_the_schedule():
    assert [k for k in range(1, 101) if calibrates(k)] == [
        s + i for s in range(51, 100, 10) for i in range(5)
    ]
    assert [k for k in range(1, 41) if calibrates(k, 40)][:4] == [21, 22, 25, 26]
    assert [k for k in range(1, 7) if calibrates(k, 6)] == [4, 6]


def test_mde_alone_never_calibrates(batch):
    assert mde_at_loss(*batch, 51, alternate=False) == mde_at_loss(*batch, 1)


def test_a_weight_counts_as_repeats(batch):
    logits, target = batch[0][0], batch[1][0]
    repeats = torch.arange(20) % 3
    repeated = mde_at_loss(logits.repeat_interleave(repeats, 0), target.repeat_interleave(repeats), 1)
    torch.testing.assert_close(mde_at_loss(logits, target, 1, weight=repeats), repeated)


def test_no_labels_give_zero_and_a_zero_gradient(batch):
    loss = mde_at_loss(batch[0], torch.full((3, 20), -1), 1)
    assert loss == 0
    assert not torch.autograd.grad(loss, batch[0])[0].any()


@pytest.mark.parametrize("epoch", [1, 51])
def test_certain_predictions_stay_finite(epoch):
    logits = torch.tensor([[1e4, -1e4, -torch.inf]] * 2, requires_grad=True)
    loss = mde_at_loss(logits, torch.tensor([0, 1]), epoch)
    assert loss.isfinite()
    assert torch.autograd.grad(loss, logits)[0].isfinite().all()


def test_classes_on_the_wrong_axis_are_refused(batch):
    with pytest.raises(FewpointError, match="last axis"):
        mde_at_loss(batch[0].transpose(1, 2), batch[1], 1)
