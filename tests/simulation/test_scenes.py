"""Things and landforms, against geometry that is known in closed form."""

import numpy as np
import pytest

from fewpoint.core.kinds import BUILT_IN, STUFF, BuiltIn, Kind
from pretraining.bodies import vectors
from pretraining.randomness import field
from pretraining.scanning.echoes import Beam, Tracer
from pretraining.scene import Scene
from pretraining.scenes.relief import stepped
from pretraining.scenes.roads import random_roads
from pretraining.scenes.routes import GAUGE, Route
from pretraining.site import Assembly
from pretraining.terrain import Lot, Terrain
from pretraining.things import buildings, plants, power_lines


@pytest.fixture
def assembly():
    return Assembly(0.01, np.random.default_rng(1))


def traced(terrain, assembly, origin, direction):
    scene = Scene.outdoors(terrain, assembly.bodies(), np.zeros((1, 3)))
    return Tracer(scene, Beam(), assembly.rng).trace(origin, np.broadcast_to(direction, origin.shape))[0]


def test_kinds_have_their_las_codes():
    kinds = [
        Kind.BALLAST,
        Kind.TRUNK,
        Kind.WINDOW,
        Kind.LOW_NOISE,
        Kind.WATER,
        Kind.RAIL,
        Kind.WIRE,
        Kind.PYLON,
    ]
    assert BUILT_IN[[*kinds, Kind.BRIDGE, Kind.HIGH_NOISE]].tolist() == [2, 5, 6, 7, 9, 10, 14, 15, 17, 18]
    assert set(BUILT_IN) == set(BuiltIn) - {BuiltIn.LOW_VEGETATION, BuiltIn.MEDIUM_VEGETATION}
    assert STUFF[[Kind.ROAD, Kind.FLOOR, Kind.ROOF, Kind.CHAIR]].tolist() == [True, True, False, False]


def test_a_field_has_unit_spread_and_its_grain():
    image = field(np.random.default_rng(0), (600, 400), 10)
    assert image.shape == (600, 400)
    assert image.std() == pytest.approx(1, abs=0.1)
    assert np.mean(image[2:] * image[:-2]) > 0.85
    assert abs(np.mean(image[40:] * image[:-40])) < 0.1


def test_a_road_places_points_where_its_frame_finds_them():
    for road in random_roads(128, np.random.default_rng(3)):
        assert road.frame(*road.place(21.0, -7.0)[:2]) == pytest.approx((21, -7))


def test_terraces_have_level_treads_and_even_risers():
    assert stepped(np.array([0.1, 0.7, 0.9, 1, 1.3, 2.7]), 2, 0.2) == pytest.approx([0, 0, 0.5, 1, 2, 2])


def test_a_lot_is_cut_and_filled_with_banks_of_its_batter():
    terrain = Terrain(100, 201)
    terrain.floor += 0.5 * (terrain.x - 50)
    terrain.level(Lot(50, 50, np.pi / 2, 30, 20), 0, batter=2)
    x = np.array([30, 39, 41, 59, 61, 62, 70])
    assert terrain.height(vectors(x, 50, 0)) == pytest.approx([-10, -2, 0, 0, 2, 4, 10], abs=1e-4)


def test_scattered_copies_are_turned_scaled_and_numbered_apart(assembly):
    def pair(site):
        site.add(Kind.ITEM, (1, 0, 0), (1, 1, 2), depth=0.5)
        site.apart().add(Kind.BOOK, (0, 0, 0), (1, 1, 1))

    assembly.site().add(Kind.POT, (0, 0, 0), (1, 1, 1))
    assembly.scatter(
        pair, vectors(np.array([10, 20, 30]), 0, 0), np.array([1, 2, 3]), np.full(3, np.pi / 2), 2
    )
    assembly.site().add(Kind.POT, (0, 0, 0), (1, 1, 1))
    bodies = assembly.bodies()
    items = np.flatnonzero(bodies.kind == Kind.ITEM)
    items = items[np.argsort(bodies.centre[items, 0])]
    assert sorted(bodies.instance) == list(range(1, 9))
    assert bodies.centre[items] == pytest.approx(np.array([(10, 1, 1), (20, 2, 2), (30, 3, 3)]))
    assert bodies.depth[items] == pytest.approx([0.5, 1, 1.5])


def test_a_wire_hangs_in_a_parabola_between_its_clamps(assembly):
    power_lines.string(
        [assembly.site((0, 0, 0)), assembly.site((100, 0, 10))], np.array([[[0, 2, 30]]]), 6, 0.03
    )
    x, y, z = assembly.bodies().centre.T
    assert y == pytest.approx(2)
    assert z == pytest.approx(30 + x / 10 - 6 * (1 - (x / 50 - 1) ** 2), abs=0.02)


def test_windows_lie_a_reveal_behind_the_facade(assembly, monkeypatch):
    monkeypatch.setattr(buildings.Facade, "random", lambda _: buildings.Facade(3, 4, 2, 1.5, 0.25, 0))
    buildings.house(assembly.site((50, 50, 0)), 10, 16, 12)
    y, z = assembly.rng.uniform((42, 0), (58, 12), (20_000, 2)).T
    scan = traced(Terrain(100, 9), assembly, vectors(30, y, z), (1.0, 0, 0))
    x, y, z = scan.subset(scan.xyz[:, 0] > 44.99).xyz.T
    in_window = (np.abs((y - 42) % 4 - 2) < 1) & (np.abs(z % 3 - 1.65) < 0.75)
    assert in_window.sum() > 500
    assert x[~in_window] == pytest.approx(45, abs=1e-3)
    assert np.quantile(x[in_window], [0, 0.5]) == pytest.approx(45.25, abs=1e-3)


def test_a_railway_bridges_a_river_and_keeps_its_gauge(assembly):
    terrain = Terrain(200, 401)
    Route(terrain, 12, 0, assembly.rng).flood()
    water = terrain.kind == Kind.WATER
    level, railway = terrain.floor[water].copy(), Route(terrain, 2.6, np.pi / 2, assembly.rng)
    railway.grade(assembly, Kind.BALLAST, 80)
    railway.add_tracks(assembly)
    assert np.ptp(level) == 0
    assert np.array_equal(terrain.floor[water], level)

    line = railway.standpoints
    wet = water[terrain.index(line[:, 0], line[:, 1])]
    decks = traced(terrain, assembly, line + np.array([0, 0, 0.5]), (0, 0, -1.0))
    on_bridge = decks.subset(decks.kind == Kind.BRIDGE)
    assert Kind.WATER not in decks.kind
    assert np.sum(on_bridge.height > 1.5) > 0.3 * wet.sum() > 5

    bodies = assembly.bodies()
    one, other = np.split(bodies.centre[bodies.kind == Kind.RAIL], 2)
    assert np.linalg.norm(one - other, axis=1) == pytest.approx(GAUGE, abs=1e-3)


def test_each_leaf_of_a_plant_is_an_object(assembly):
    plants.cereal(assembly.site(), 1.0)
    bodies = assembly.bodies()
    leaves, stalks = (set(bodies.instance[bodies.kind == kind]) for kind in (Kind.LEAF, Kind.STALK))
    assert len(stalks) == 1
    assert len(leaves - stalks) == len(leaves) >= 7
