import numpy as np
import pytest

from fewpoint.core.kinds import Kind
from pretraining.bodies import BALL, BOX, CYLINDER, DOME, PRISM, VAULT, Shape, turned
from pretraining.rays import GROUND, NOTHING, Caster
from pretraining.site import Assembly
from pretraining.terrain import Terrain

SCANNER, DOWN = np.array([60.3, 64.1, 2]), np.array([0, 0, -1.0])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def site(rng):
    return Assembly(0.1, rng).site()


def cast(site, origin, direction, terrain=None):
    bodies = site.assembly.bodies()
    return Caster(terrain or Terrain(128, 257), bodies, np.ones(len(bodies.kind))).cast(
        origin, direction, site.rng
    )


def aimed(at, spread, count=2000):
    direction = at + np.random.default_rng(0).normal(0, spread, (count, 3)) - SCANNER
    return direction / np.linalg.norm(direction, axis=1, keepdims=True)


@pytest.mark.parametrize("shape", [BOX, CYLINDER, BALL, DOME, VAULT, PRISM, Shape(slope_x=0.4, slope_y=1)])
def test_rays_stop_where_small_steps_first_enter_a_body(site, shape):
    centre, lean, half = np.array([68, 66, 5]), turned(0.6, 2) @ turned(0.3, 0), np.array([3, 1, 2])
    site.add(Kind.CLUTTER, centre - lean[:, 2] * half[2], 2 * half, shape, lean=lean)
    direction, steps = aimed(centre, 1.5, 200), np.arange(4, 14, 0.005)
    distance, hit = cast(site, SCANNER, direction)
    local = (SCANNER + steps[:, None] * direction[:, None] - centre) @ lean / half
    up = (local[..., 2:] + 1) / 2
    inside = (np.abs(local) <= 1 - up * (shape.slope_x, shape.slope_y, 0)).all(2)
    inside &= local**2 @ shape[:3] + shape.dome * up[..., 0] <= 1
    assert 0.2 < inside.any(1).mean() < 0.95
    assert np.mean((hit == 0) == inside.any(1)) >= 0.99
    assert distance[inside.any(1)] == pytest.approx(steps[inside.argmax(1)][inside.any(1)], abs=0.006)


def test_a_ray_into_a_bowl_meets_its_inside(site):
    site.add(Kind.ITEM, (60, 60, 1), (2, 2, 1), Shape(5, 5, dome=-4, hollow=True))
    radius = np.linspace(0, 0.99, 50)
    distance, hit = cast(site, np.column_stack([60 + radius, np.full((50, 2), (60, 5))]), DOWN)
    assert (hit == 0).all()
    assert 5 - distance == pytest.approx(1 + np.maximum(5 * radius**2 - 1, 0) / 4, abs=1e-3)


def test_the_hierarchy_finds_the_nearest_of_many_balls(site, rng):
    centre, radius = rng.uniform((70, 54, 3), (90, 74, 23), (1500, 3)), rng.uniform(0.05, 0.6, 1500)
    site.add(Kind.ITEM, centre + radius[:, None] * DOWN, 2 * radius[:, None] * np.ones(3), BALL)
    direction = aimed(np.array([80, 64, 14]), 3, 500)
    along = direction @ (centre - SCANNER).T
    chord = radius**2 - np.square(centre - SCANNER).sum(1) + along**2
    entry = np.where(chord > 0, along - np.sqrt(np.abs(chord)), np.inf)
    expected = np.where(np.isfinite(entry.min(1)), entry.argmin(1), NOTHING)
    assert 0.5 < np.mean(expected >= 0) < 0.99
    assert np.array_equal(cast(site, SCANNER, direction)[1], expected)


def test_rays_meet_a_slope_where_its_equation_says(site):
    slope, direction = Terrain(128, 257), aimed(np.array([70, 70, 0]), 4)
    slope.floor += 0.1 * (slope.x - SCANNER[0])
    distance, hit = cast(site, SCANNER, direction, slope)
    expected = SCANNER[2] / (0.1 * direction[:, 0] - direction[:, 2])
    near = (expected > 0) & (expected < 50)
    assert near.sum() > 1000
    assert (hit[near] == GROUND).all()
    assert (hit[expected < 0] == NOTHING).all()
    assert distance[near] == pytest.approx(expected[near], abs=1e-3)


def test_no_ray_leaps_through_a_thin_ridge(site):
    ridge, direction = Terrain(128, 257), aimed(np.array([100, 64, 8]), 1.5)
    ridge.floor[199:201] = 30
    distance, hit = cast(site, SCANNER, direction, ridge)
    x, _, z = (SCANNER + distance[:, None] * direction).T
    assert (hit == GROUND).all()
    assert x == pytest.approx(99 + 0.5 * z / 30, abs=1e-3)


@pytest.mark.parametrize("depth", [4, 2])
def test_leaves_stop_rays_as_beer_and_lambert_say(site, depth):
    site.add(Kind.CROWN, (70, 64, 1), (5, 2, 2), depth=depth)
    _, hit = cast(site, SCANNER, aimed(np.array([90, 64.2, 2.1]), 1e-3, 20_000))
    assert np.mean(hit != 0) == pytest.approx(np.exp(-5 / depth), abs=0.01)
