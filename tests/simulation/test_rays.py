import numpy as np
import pytest

from pretraining.rays import GROUND, NOTHING, PIXEL, SIDE, Bodies, Caster
from pretraining.site import BALL, BOX, CYLINDER, turned

AXIS = np.arange(0, SIDE, PIXEL)
FLAT = np.zeros((len(AXIS), len(AXIS)))
SCANNER = np.array([60.3, 64.1, 2])


def caster(centre, axes, roundness, depth=0.0, floor=FLAT):
    return Caster(
        Bodies(*(np.array([each], float) for each in (centre, axes, roundness, depth))), floor, FLAT
    )


def aimed(at, spread, count=2000):
    direction = at + np.random.default_rng(0).normal(0, spread, (count, 3)) - SCANNER
    return np.tile(SCANNER, (count, 1)), direction / np.linalg.norm(direction, axis=1, keepdims=True)


@pytest.mark.parametrize("roundness", [BOX, CYLINDER, BALL])
def test_rays_stop_where_small_steps_first_enter_a_body(roundness):
    centre, axes = np.array([68, 66, 5]), turned(0.6, 2) @ turned(0.3, 0) * [3, 1, 2]
    origin, direction = aimed(centre, 1.5, 300)
    distance, hit = caster(centre, axes, roundness).cast(origin, direction, 1, np.random.default_rng(0))
    steps = np.arange(0, 15, 0.005)
    local = (origin[:, None] + steps[:, None] * direction[:, None] - centre) @ np.linalg.inv(axes).T
    inside = (np.abs(local) <= 1).all(2) & (local**2 @ roundness <= 1)
    assert 0.3 < inside.any(1).mean() < 0.95
    assert np.mean((hit == 0) == inside.any(1)) > 0.99
    assert distance[inside.any(1)] == pytest.approx(steps[inside.argmax(1)][inside.any(1)], abs=0.006)


def test_rays_meet_a_slope_where_its_equation_says():
    origin, direction = aimed(np.array([70, 70, 0]), 4)
    slope = caster([1, 1, 1], np.eye(3), BOX, floor=FLAT + 0.1 * (AXIS[:, None] - SCANNER[0]))
    distance, hit = slope.cast(origin, direction, 1, np.random.default_rng(0))
    expected = SCANNER[2] / (0.1 * direction[:, 0] - direction[:, 2])
    near = (expected > 0) & (expected < 50)
    assert near.sum() > 1000
    assert (hit[near] == GROUND).all()
    assert (hit[expected < 0] == NOTHING).all()
    assert distance[near] == pytest.approx(expected[near], abs=1e-3)


@pytest.mark.parametrize("reach", [1, 0.5])
def test_leaves_stop_rays_as_beer_and_lambert_say(reach):
    origin, direction = aimed(np.array([90, 64.2, 2.1]), 1e-3, 20_000)
    leaves = caster([70, 64, 2], np.diag([2.5, 1, 1]), BOX, depth=4)
    _, hit = leaves.cast(origin, direction, reach, np.random.default_rng(0))
    assert np.mean(hit != 0) == pytest.approx(np.exp(-5 / (4 * reach)), abs=0.01)
