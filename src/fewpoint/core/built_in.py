"""The classes that fewpoint gives with no labels."""

from enum import IntEnum

from fewpoint.core.classes import ClassTable


class BuiltIn(IntEnum):
    """By their LAS codes. Those from 64 up are in the range that LAS leaves to users."""

    OTHER = 1
    GROUND = 2
    LOW_VEGETATION = 3
    MEDIUM_VEGETATION = 4
    HIGH_VEGETATION = 5
    BUILDING = 6
    LOW_NOISE = 7
    WATER = 9
    RAIL = 10
    WIRE = 14
    PYLON = 15
    BRIDGE = 17
    HIGH_NOISE = 18
    VEHICLE = 64
    POLE = 65
    FENCE = 66
    FLOOR = 70
    WALL = 71
    CEILING = 72
    FURNITURE = 73


VEGETATION_BANDS = (0.5, 1.5)
"""The heights above the ground, in metres, at which medium and high vegetation begin."""

COUNTERPARTS = {
    BuiltIn.FLOOR: BuiltIn.GROUND,
    BuiltIn.WALL: BuiltIn.BUILDING,
    BuiltIn.CEILING: BuiltIn.BUILDING,
    BuiltIn.GROUND: BuiltIn.FLOOR,
    BuiltIn.WATER: BuiltIn.FLOOR,
    BuiltIn.BUILDING: BuiltIn.WALL,
}
"""What a class becomes in the setting that lacks it. Any that is not listed becomes `OTHER`."""


def _table(members: list[BuiltIn]) -> ClassTable:
    return ClassTable({each.value: each.name.lower().replace("_", " ") for each in members})


EVERY = _table(list(BuiltIn))
OUTDOORS = _table([each for each in BuiltIn if each < BuiltIn.FLOOR])
INDOORS = _table([BuiltIn.OTHER, *(each for each in BuiltIn if each >= BuiltIn.FLOOR)])
