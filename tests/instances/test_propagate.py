import numpy as np
import pytest
import torch

from fewpoint import FewpointError
from fewpoint.methods import propagate


def graph(embeddings, sigma=1.0):
    squares = (embeddings[..., :, None, :] - embeddings[..., None, :, :]).square().sum(-1)
    distances = torch.where(squares > 0, squares.clamp(min=1e-300).sqrt(), 0)
    weights = torch.exp(-distances / (2 * sigma**2))
    scale = weights.sum(-1).rsqrt()
    return scale[..., :, None] * weights * scale[..., None, :]


def literal(embeddings, seeds, alpha=0.99, sigma=1.0):
    return torch.linalg.inv(torch.eye(seeds.shape[-2]) - alpha * graph(embeddings, sigma)) @ seeds


def with_gradients(function, embeddings, seeds, **options):
    embeddings, seeds = embeddings.clone().requires_grad_(), seeds.clone().requires_grad_()
    scores = function(embeddings, seeds, **options)
    probe = torch.linspace(-40, 40, scores.numel(), dtype=torch.float64).sin().reshape(scores.shape)
    return scores.detach(), *torch.autograd.grad((scores * probe).sum(), [embeddings, seeds])


def sample(*batch, points=40, width=8, duplicates=False):
    rng = np.random.default_rng(0)
    embeddings = torch.from_numpy(rng.normal(size=(*batch, points, width)))
    if duplicates:
        embeddings[..., 10:20, :] = embeddings[..., :10, :]
        embeddings[..., 20:24, :] = embeddings[..., :1, :]
    return embeddings, torch.from_numpy(rng.random((*batch, points, 3)))


@pytest.mark.parametrize("duplicates", [False, True])
@pytest.mark.parametrize(("batch", "options"), [((), {}), ((2, 3), {"alpha": 0.6, "sigma": 0.7})])
def test_values_and_gradients_are_the_literal_formulas(batch, options, duplicates):
    inputs = sample(*batch, duplicates=duplicates)
    torch.testing.assert_close(
        with_gradients(propagate, *inputs, **options),
        with_gradients(literal, *inputs, **options),
        rtol=1e-6,
        atol=1e-7,
    )


@pytest.mark.parametrize("duplicates", [False, True])
def test_single_precision_stays_close_far_from_the_origin(duplicates):
    embeddings, seeds = sample(points=200, width=160, duplicates=duplicates)
    embeddings = (embeddings / 4 + 30).float()
    wanted = with_gradients(literal, embeddings.double(), seeds)
    for got, want in zip(with_gradients(propagate, embeddings, seeds.float()), wanted, strict=True):
        assert (got - want).norm() < 2e-3 * want.norm()


@pytest.mark.parametrize("duplicates", [False, True])
def test_it_is_the_limit_of_the_iteration_over_one_minus_alpha(duplicates):
    def iterate(embeddings, seeds, alpha):
        spread, scores = graph(embeddings), seeds
        for _ in range(250):
            scores = alpha * spread @ scores + (1 - alpha) * seeds
        return scores / (1 - alpha)

    inputs = sample(duplicates=duplicates)
    torch.testing.assert_close(
        with_gradients(propagate, *inputs, alpha=0.9),
        with_gradients(iterate, *inputs, alpha=0.9),
        rtol=1e-6,
        atol=1e-7,
    )


@pytest.mark.parametrize("embeddings", [torch.zeros(6, 4), 1e4 * torch.eye(6), torch.ones(1, 3)])
def test_coincident_far_and_lone_points_give_finite_gradients(embeddings):
    results = with_gradients(propagate, embeddings, torch.ones(len(embeddings), 2))
    torch.testing.assert_close(results[0], torch.full((len(embeddings), 2), 100.0), rtol=1e-3, atol=0)
    assert all(result.isfinite().all() for result in results)


def test_mixed_precision_and_integer_seeds_are_computed_in_single_precision():
    embeddings, seeds = sample()[0].bfloat16(), torch.eye(40, 3, dtype=torch.int64)
    with torch.autocast("cpu", torch.bfloat16):
        scores = propagate(embeddings, seeds)
    torch.testing.assert_close(
        scores, literal(embeddings.double(), seeds.double()).float(), rtol=1e-3, atol=0
    )


@pytest.mark.parametrize(
    ("rows", "options", "word"), [(5, {}, "seeds"), (4, {"alpha": 1}, "alpha"), (4, {"sigma": 0}, "sigma")]
)
def test_bad_arguments_are_named(rows, options, word):
    with pytest.raises(FewpointError, match=word):
        propagate(torch.zeros(4, 2), torch.zeros(rows, 2), **options)
