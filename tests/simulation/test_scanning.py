"""Scanners, on scenes simple enough to know the answer, and then on each kind of scene."""

from collections import Counter

import numpy as np
import pytest

from fewpoint.core.kinds import BUILT_IN, STUFF, BuiltIn, Kind
from pretraining import scans
from pretraining.bodies import vectors
from pretraining.scanning import airborne, depth_cameras, photogrammetry
from pretraining.scanning.echoes import Beam, Tracer
from pretraining.scanning.outliers import with_outliers
from pretraining.scanning.processing import thinned
from pretraining.scene import Scan, Scene
from pretraining.site import Assembly
from pretraining.terrain import Terrain


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def yard(rng):
    """On a slope of 1 in 10: a flat roof at z = 12, a slab of leaves, and a wire along y = 30."""
    terrain, assembly = Terrain(40, 81), Assembly(0.1, rng)
    terrain.floor += 0.1 * terrain.x
    assembly.site().add(Kind.ROOF, (10, 12, 0), (10, 10, 12))
    assembly.site().add(Kind.CROWN, (28, 12, 8), (10, 10, 6), depth=1)
    assembly.site().rods(Kind.WIRE, (0, 30, 15), (40, 30, 15), 0.02)
    return Scene.outdoors(terrain, assembly.bodies(), terrain.onto(np.array([[20.0, 22]])))


def from_above(scene, beam, x, y, rng):
    origin = vectors(x, y, 30)
    return Tracer(scene, beam, rng).trace(origin, np.broadcast_to((0, 0, -1.0), origin.shape))


def test_a_pulse_echoes_again_under_leaves_but_not_within_its_dead_zone(yard, rng):
    scan, ray = from_above(yard, Beam(passing=1, dead_zone=1.5), rng.uniform(24, 32, 2000), 12, rng)
    order = np.lexsort((-scan.xyz[:, 2], ray))
    gaps = -np.diff(scan.xyz[order, 2])[np.diff(ray[order]) == 0]
    assert len(gaps) > 2000
    assert gaps.min() == pytest.approx(1.5, abs=0.02)
    assert Kind.EARTH in scan.kind


def test_a_wide_beam_notices_a_wire_that_it_grazes_and_goes_on_to_the_ground(yard, rng):
    y = rng.uniform(29.5, 30.5, 20_000)
    thin, wide = (from_above(yard, Beam(passing=1, footprint=each), 20, y, rng)[0] for each in (0, 0.3))
    for scan, width in (thin, 0.02), (wide, 0.3):
        assert np.ptp(scan.xyz[scan.kind == Kind.WIRE, 1]) == pytest.approx(width, rel=0.05)
    assert np.sum(wide.kind == Kind.WIRE) == pytest.approx(4 * np.sum(thin.kind == Kind.WIRE), rel=0.2)
    assert np.sum(wide.kind == Kind.EARTH) > 0.93 * len(y)


def test_a_flight_has_its_density_and_the_truth(yard, rng):
    scan = airborne.flight(yard, 10, rng)
    x, y, z = scan.xyz.T
    roof = (np.abs(x - 10) < 4) & (np.abs(y - 12) < 4) & (scan.kind == Kind.ROOF)
    assert 3 < roof.sum() / 64 < 13
    assert z[roof] == pytest.approx(12, abs=0.2)
    assert scan.height == pytest.approx(z - 0.1 * np.clip(x, 0, 40), abs=0.03)
    assert {kind: set(scan.instance[scan.kind == kind]) for kind in (Kind.EARTH, Kind.ROOF, Kind.CROWN)} == {
        Kind.EARTH: {0},
        Kind.ROOF: {1},
        Kind.CROWN: {2},
    }


@pytest.mark.parametrize("seed", [0, 1])
def test_photogrammetry_sees_no_wire_and_nothing_under_a_canopy(yard, seed):
    scan = photogrammetry.aerial(yard, 10, np.random.default_rng(seed))
    under = (np.abs(scan.xyz[:, :2] - (28, 12)) < 1).all(1) & (scan.kind != Kind.LOW_NOISE)
    assert Kind.WIRE not in scan.kind
    assert under.sum() > 10
    assert np.quantile(scan.xyz[under, 2], 0.5) > 13


def test_a_depth_cameras_error_grows_with_the_square_of_the_distance():
    def error(distance):
        rng = np.random.default_rng(0)
        assembly = Assembly(0.01, rng)
        assembly.site().add(Kind.WALL, (distance + 0.5, 0, 0), (1, 40, 40))
        tracer = Tracer(Scene.outdoors(Terrain(1, 9), assembly.bodies(), np.zeros((1, 3))), Beam(), rng)
        scan = depth_cameras.depth_image(tracer, np.array([0, 0, 20]), np.array([1, 0, 20]), 100, 0.003)
        return np.std(scan.xyz[:, 0] - distance)

    assert 0.0005 < error(1) < 0.004
    assert error(4) / error(1) == pytest.approx(16, rel=0.15)


def test_outliers_lie_below_the_ground_or_above_it_as_their_kinds_say(yard, rng):
    clean, _ = from_above(yard, Beam(), *rng.uniform(0, 40, (2, 500)), rng)
    scan = Scan.joined(with_outliers(clean, 0.3, yard.terrain, rng) for _ in range(10))
    low, high = (scan.height[scan.kind == kind] for kind in (Kind.LOW_NOISE, Kind.HIGH_NOISE))
    assert low.max() < -0.5 < 0.5 < high.min()


def test_thinning_leaves_one_point_in_a_voxel(rng):
    xyz = vectors(0.01, 0.01, rng.uniform(-5, 5, 1000))
    kept = thinned(Scan(xyz, *np.zeros((3, 1000))), 0.5, rng).xyz[:, 2]
    assert sorted(np.floor(kept / 0.5)) == list(range(-10, 10))


def test_any_run_of_seeds_keeps_to_the_shares():
    counts = Counter(scans.survey_of(seed) for seed in range(5000, 5200))
    assert sum(survey.share for survey in scans.SURVEYS.values()) == 100
    assert all(abs(counts[name] - 2 * survey.share) <= 2 for name, survey in scans.SURVEYS.items())


def test_a_seed_gives_the_same_scan_again():
    first, again, other = (scans.simulate(seed, "tabletop, depth frame") for seed in (1, 1, 2))
    assert all(map(np.array_equal, first, again))
    assert not np.array_equal(first.xyz, other.xyz)


@pytest.mark.parametrize(
    "survey",
    [
        "landscape, sparse flight",
        "landscape, profiles",
        "power line, flight",
        "district, sweep",
        "district, sweeps",
        "forest, tripod",
        "room, depth fusion",
        "pots, photogrammetry",
        "crop rows, close range",
    ],
)
def test_a_survey_gives_a_scan_whose_truth_agrees_with_itself(survey, monkeypatch):
    monkeypatch.setattr("pretraining.scans.PULSES", 30_000)
    monkeypatch.setattr("pretraining.scanning.tripod.RAYS", 150_000)
    xyz, kind, height, instance = scans.simulate(0, survey)
    underfoot = np.isin(BUILT_IN[kind], (BuiltIn.GROUND, BuiltIn.FLOOR))
    assert scans.FEWEST <= len(xyz) <= scans.MOST
    assert np.isfinite(xyz).all()
    assert np.array_equal(instance == 0, STUFF[kind])
    assert len(np.unique(instance)) > 3
    assert np.mean(np.abs(height[underfoot]) > 0.5) < 0.1 if underfoot.any() else height.min() > -0.05
    assert np.median(height[instance > 0]) > 0.05
