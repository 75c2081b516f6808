"""What a simulated point lies on, and the built-in class that this belongs to."""

from enum import IntEnum, auto

import numpy as np


class Kind(IntEnum):
    """The fine classes that the encoder is trained to tell apart."""

    ROAD = 0
    PARKING = auto()
    PAVEMENT = auto()
    EARTH = auto()
    ROCK = auto()
    BALLAST = auto()
    WATER = auto()
    HERB = auto()
    SHRUB = auto()
    CROWN = auto()
    BRANCH = auto()
    TRUNK = auto()
    LOG = auto()
    STALK = auto()
    LEAF = auto()
    FRUIT = auto()
    FACADE = auto()
    WINDOW = auto()
    ROOF = auto()
    BRIDGE = auto()
    RAIL = auto()
    WIRE = auto()
    PYLON = auto()
    FENCE = auto()
    POLE = auto()
    SIGN = auto()
    VEHICLE = auto()
    PERSON = auto()
    CLUTTER = auto()
    LOW_NOISE = auto()
    HIGH_NOISE = auto()
    FLOOR = auto()
    CEILING = auto()
    WALL = auto()
    DOOR = auto()
    PANE = auto()
    PICTURE = auto()
    CURTAIN = auto()
    TABLE = auto()
    CHAIR = auto()
    SOFA = auto()
    BED = auto()
    CABINET = auto()
    SHELF = auto()
    LAMP = auto()
    SCREEN = auto()
    BOOK = auto()
    ITEM = auto()
    POT = auto()


class BuiltIn(IntEnum):
    """The built-in classes by their LAS codes. Those from 64 up are in the range that LAS leaves to users.

    LAS divides vegetation into 3, 4 and 5 by its height alone, so it is one class here.
    """

    OTHER = 1
    GROUND = 2
    VEGETATION = 5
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


_MEMBERS = {
    BuiltIn.OTHER: "PERSON CLUTTER LAMP SCREEN BOOK ITEM POT",
    BuiltIn.GROUND: "ROAD PARKING PAVEMENT EARTH ROCK BALLAST",
    BuiltIn.VEGETATION: "HERB SHRUB CROWN BRANCH TRUNK LOG STALK LEAF FRUIT",
    BuiltIn.BUILDING: "FACADE WINDOW ROOF",
    BuiltIn.POLE: "POLE SIGN",
    BuiltIn.WALL: "WALL DOOR PANE PICTURE CURTAIN",
    BuiltIn.FURNITURE: "TABLE CHAIR SOFA BED CABINET SHELF",
}
_CLASSES = {Kind[name]: each for each in BuiltIn for name in _MEMBERS.get(each, each.name).split()}

BUILT_IN = np.array([_CLASSES[kind] for kind in Kind], np.uint8)
"""The code of each kind's built-in class. A class with no members listed is the kind of its own name."""

STUFF = (BUILT_IN == BuiltIn.GROUND) | np.isin(
    list(Kind), [Kind.WATER, Kind.HERB, Kind.LOW_NOISE, Kind.HIGH_NOISE, Kind.FLOOR, Kind.WALL, Kind.CEILING]
)
"""For each kind, whether its points belong to no object."""
