"""Furnished rooms, and tables with things on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import BOX, CYLINDER, DOME, middles, turned, vectors
from pretraining.randomness import log_uniform, pick
from pretraining.scene import Scene
from pretraining.site import Assembly, Site
from pretraining.terrain import Lot, Terrain
from pretraining.things import furniture, items, outdoor, plants

_MARGIN, _PIXEL = 2.5, 0.08


class Piece(NamedTuple):
    """Something that stands on the floor, and the ranges of its length and width."""

    build: Callable[[Site, float, float], None]
    length: tuple[float, float]
    width: tuple[float, float]


_DESK = Piece(furniture.desk, (1, 2.2), (0.6, 0.85))
_DINING = Piece(furniture.dining_set, (0.8, 2.8), (1.45, 1.9))
_SOFA = Piece(furniture.sofa, (1.4, 2.6), (0.8, 1))
_ARMCHAIR = Piece(furniture.sofa, (0.75, 1.05), (0.75, 0.95))
_CHAIR = Piece(furniture.chair, (0.55, 0.6), (0.55, 0.6))
_LOW_TABLE = Piece(furniture.low_table, (0.45, 1.2), (0.4, 0.7))
_BED = Piece(furniture.bed, (0.9, 1.9), (1.95, 2.15))
_KITCHEN = Piece(furniture.kitchen, (1.2, 3.2), (0.6, 0.65))
_CABINET = Piece(furniture.cabinet, (0.45, 1.8), (0.4, 0.65))
_SHELVES = Piece(furniture.shelves, (0.6, 2.2), (0.25, 0.42))
_PLANT = Piece(lambda site, length, _: plants.potted(site, 2 * length), (0.3, 0.75), (0.5, 0.6))
_LAMP = Piece(lambda site, length, _: items.lamp(site, 4 * length), (0.33, 0.45), (0.4, 0.45))
_HEAP = Piece(lambda site, length, width: items.strew(site, length, width, 4, 0.6), (0.4, 1.2), (0.4, 0.7))
_PERSON = Piece(lambda site, *_: outdoor.person(site), (0.6, 0.7), (0.6, 0.7))

_ANYWHERE = {_CABINET: 2.0, _SHELVES: 2, _CHAIR: 0.4, _PLANT: 0.5, _LAMP: 0.4, _HEAP: 1.2}
_USES: list[tuple[dict[Piece, float], dict[Piece, float]]] = [
    ({_DESK: 5, _SHELVES: 6}, {_DESK: 3, _DINING: 1, _CHAIR: 0.2, _PERSON: 0.1}),
    (
        {_SOFA: 4, _ARMCHAIR: 2, _LOW_TABLE: 2, _SHELVES: 3},
        {_LOW_TABLE: 3, _SOFA: 1, _ARMCHAIR: 1, _DINING: 1},
    ),
    ({_BED: 4, _LOW_TABLE: 2, _DESK: 1}, {_HEAP: 1, _CHAIR: 0.2}),
    ({_KITCHEN: 9}, {_DINING: 3, _CHAIR: 0.2}),
    ({_CABINET: 1, _CHAIR: 1}, {_DINING: 5, _CHAIR: 0.3, _PERSON: 0.2}),
]
"""What lines the walls and what stands free: in an office, a lounge, a bedroom, a kitchen and a canteen."""


def room(rng: np.random.Generator) -> Scene:
    """A room or a corridor, with a passage round it that shows through open doors."""
    length = log_uniform(rng, 3.6, 12)
    width, height = max(2.4, min(length * rng.uniform(0.45, 1), 8)), 2.3 + log_uniform(rng, 0.1, 1.6)
    side = length + 2 * _MARGIN
    terrain, assembly = Terrain(side, int(side / _PIXEL), Kind.FLOOR), Assembly(0.015, rng)
    plan = Lot(side / 2, side / 2, 0, length, width)
    terrain.taken[:] = (np.abs(terrain.x - plan.x) > length / 2) | (np.abs(terrain.y - plan.y) > width / 2)
    walls = [
        plan.part(0, 0, *sizes, turn=k * np.pi / 2)
        for k, sizes in enumerate([(length, width), (width, length)] * 2)
    ]
    _ceiling(_site(assembly, plan), length, width, height)
    for wall in walls:
        _wall(assembly, terrain, wall, height)
    along_walls, free = _USES[rng.integers(len(_USES))]
    tries = int((length + width) * rng.uniform(2, 9))
    for number in range(tries):
        piece = pick(rng, along_walls if number < tries / 4 else _ANYWHERE | along_walls)
        wall = walls[rng.integers(4)]
        long, wide = rng.uniform(*piece.length), rng.uniform(*piece.width)
        along = rng.uniform(-0.5, 0.5) * (wall.length - long)
        out = (wall.width - wide) / 2 - rng.uniform(0.01, 0.08)
        _place(assembly, terrain, piece, wall.part(along, out, long, wide), 0)
    for _ in range(int(length * width * rng.uniform(0.2, 1.5)) + 2):
        piece, (x, y) = pick(rng, free), rng.uniform(-0.4, 0.4, 2) * (length, width)
        turn = rng.integers(4) * np.pi / 2 + rng.normal(0, rng.choice([0.02, 0.4]))
        _place(
            assembly,
            terrain,
            piece,
            plan.part(x, y, rng.uniform(*piece.length), rng.uniform(*piece.width), turn),
            0.25,
        )
    half = np.array([length, width]) / 2
    places = side / 2 + rng.uniform(-1, 1, (400, 2)) * (half - 0.3)
    standpoints = np.concatenate([terrain.vacant(places), terrain.onto(places[:2])])
    return Scene(
        terrain,
        assembly.bodies(),
        standpoints,
        np.array([[*(side / 2 - half - 0.3), 0], [*(side / 2 + half + 0.3), height]]),
    )


def tabletop(rng: np.random.Generator) -> Scene:
    """A table with a few things or a jumble on it. Its top and those things are the subject."""
    terrain, assembly = Terrain(8, 64, Kind.FLOOR), Assembly(0.004, rng)
    length, width, height = rng.uniform((0.8, 0.6, 0.5), (1.6, 1, 0.8))
    table = assembly.site((4, 4, 0))
    furniture.bare_table(table, length, width, height)
    share = rng.uniform(0.5, 0.9)
    items.strew(
        table.at(z=height),
        share * length,
        share * width,
        int(log_uniform(rng, 8, 100)),
        rng.uniform(0.2, 0.35),
    )
    if rng.random() < 0.5:
        table.add(Kind.WALL, (0, width / 2 + rng.uniform(0.15, 1.5), 0), (8, 0.1, 2.6))
    angle = rng.uniform(-np.pi, 0, 60)
    around = vectors(
        4 + (length / 2 + 0.25) * np.cos(angle), 4 + (width / 2 + 0.3) * np.sin(angle), height - 0.7
    )
    subject = [(4 - length / 2, 4 - width / 2, height - 0.02), (4 + length / 2, 4 + width / 2, height + 0.4)]
    return Scene(terrain, assembly.bodies(), around, np.array(subject))


def _site(assembly: Assembly, lot: Lot) -> Site:
    return assembly.site((lot.x, lot.y, 0), lot.heading)


def _place(assembly: Assembly, terrain: Terrain, piece: Piece, lot: Lot, gangway: float) -> None:
    if terrain.is_free(lot.part(0, 0, lot.length + 2 * gangway, lot.width + 2 * gangway)):
        terrain.claim(lot, Kind.FLOOR)
        piece.build(_site(assembly, lot), lot.length, lot.width)


def _ceiling(site: Site, length: float, width: float, height: float) -> None:
    """With beams, a soffit or a sloping part, and lights."""
    rng = site.rng
    site.add(Kind.CEILING, (0, 0, height), (length + 2 * _MARGIN, width + 2 * _MARGIN, 0.2))
    drop, style = rng.uniform(0.15, 0.4), pick(rng, {"plain": 6, "beams": 1.5, "soffit": 2, "attic": 0.7})
    if style == "beams":
        x = np.arange(rng.random() - length / 2, length / 2, rng.uniform(1, 4))
        site.add(Kind.CEILING, vectors(x, 0, height - drop), (0.25, width, drop))
    elif style == "soffit":
        site.add(Kind.CEILING, (0, width / 2, height - drop), (length, rng.uniform(0.6, 2), drop))
    elif style == "attic":
        site.add(
            Kind.CEILING, (0, width / 2, height - 1), (length, 0.05, 3), lean=turned(rng.uniform(0.7, 1.1), 0)
        )
    size, hang = rng.uniform((0.3, 0.2, 0.05), (1.3, 0.6, 0.2)), rng.choice([0, 0, 0.4])
    for x in np.arange(1.5 - length / 2, length / 2, rng.uniform(2, 5)):
        light = site.at(x, 0, height - hang).apart()
        light.add(Kind.LAMP, (0, 0, -size[2]), size, DOME if hang else BOX)
        light.add(Kind.LAMP, (0, 0, -0.01), (0.02, 0.02, hang + 0.02), CYLINDER)


def _wall(assembly: Assembly, terrain: Terrain, plan: Lot, height: float) -> None:
    """The wall on the left of a plan, bay by bay: plain, or with a window, a door, a pier or pictures."""
    rng = assembly.rng
    bays = max(1, round(plan.length / rng.uniform(1.3, 2.6)))
    wide, thick, is_outer = plan.length / bays, rng.uniform(0.1, 0.35), rng.random() < 0.35
    if not is_outer:
        _site(assembly, plan).add(
            Kind.WALL,
            (0, plan.width / 2 + rng.uniform(1.2, 2.3), 0),
            (plan.length + 2 * _MARGIN, 0.1, height),
        )
    for along in middles(bays, plan.length):
        bay = plan.part(along, plan.width / 2, wide, 0)
        site = _site(assembly, bay)
        style = pick(
            rng, {"plain": 3, "pictures": 3, "pier": 1, "window": 9 * is_outer, "door": 1 * (not is_outer)}
        )
        gap, sill, head = 0.0, 0.0, 0.0
        if style == "window":
            gap = wide * rng.uniform(0.45, 0.85)
            sill = rng.uniform(0.4, 1.1)
            head = height - rng.uniform(0.15, 0.5)
            _window(site.at(z=sill), gap, head - sill, thick)
        elif style == "door":
            gap, head = rng.uniform(0.75, 0.95), 2.05
            terrain.claim(bay.part(0, 0, gap, 1.6), Kind.FLOOR)
            site.at(-gap / 2, 0.04, turn=-rng.choice([0, rng.uniform(0.5, 1.7)])).add(
                Kind.DOOR, (gap / 2, 0, 0), (gap, 0.04, head)
            )
            site.add(
                Kind.DOOR,
                vectors(np.array([-0.5, 0.5]) * gap, thick / 2, 0),
                (0.07, thick + 0.04, head + 0.05),
            )
        elif style == "pier":
            pier = bay.part(0, 0, wide * rng.uniform(0.2, 1), log_uniform(rng, 0.2, 0.5 * plan.width))
            terrain.claim(pier, Kind.FLOOR)
            site.add(Kind.WALL, (0, 0, 0), (pier.length, pier.width, height))
        for _ in range(rng.integers(1, 4) * (style == "pictures")):
            size = rng.uniform((0.2, 0.02, 0.2), (0.8 * wide, 0.1, 1))
            site.apart().add(
                Kind.PICTURE,
                (rng.uniform(-0.5, 0.5) * (wide - size[0]), 0, rng.uniform(1.3, 1.8) - size[2] / 2),
                size,
            )
        jambs, jamb = np.array([-0.25, 0.25]) * (wide + gap), (wide - gap) / 2 + 0.002
        site.add(Kind.WALL, vectors(jambs, thick / 2, 0), (jamb, thick, height))
        site.add(Kind.WALL, vectors(jambs, 0, 0), (jamb, 0.03, 0.08))
        site.add(
            Kind.WALL,
            [(0, thick / 2, -0.01), (0, thick / 2, head)],
            [(wide, thick, sill + 0.005), (wide, thick, height - head)],
        )


def _window(sill: Site, width: float, height: float, thick: float) -> None:
    """Glass in a frame, perhaps behind a blind or curtains and over a radiator."""
    rng = sill.rng
    sill.add(Kind.PANE, (0, 0.8 * thick, 0), (width, 0.01, height), dark=rng.choice([0, 0.97, 0.97]))
    sill.add(
        Kind.PANE,
        vectors(np.linspace(-0.5, 0.5, rng.integers(2, 5)) * width, 0.7 * thick, 0),
        (0.07, 0.06, height),
    )
    sill.add(Kind.PANE, [(0, 0.7 * thick, 0), (0, 0.7 * thick, height - 0.06)], (width, 0.06, 0.06))
    if rng.random() < 0.3:
        sill.apart().add(Kind.ITEM, (0, -0.08, -0.7), (0.8 * width, 0.1, 0.55), rough=0.004)
    if rng.random() < 0.5:
        drawn, folds, drop = rng.uniform(0.15, 0.55), rng.uniform(0.01, 0.05), rng.choice([0.1, 0.9])
        for side in (-1, 1):
            x = side * (width / 2 + 0.1 - np.arange(0, drawn * width + 0.1, 0.02))[:, None]
            y = folds * np.sin(x * rng.uniform(25, 50) + np.sin(9 * x)) - 0.1
            sill.apart().sheet(Kind.CURTAIN, vectors(x, y, np.array([-drop, height + 0.1])), 0.003)
