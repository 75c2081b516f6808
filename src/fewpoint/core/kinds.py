"""The kinds of surface that the encoder tells apart, and the built-in class of each."""

from enum import IntEnum, auto

import numpy as np

from fewpoint.core.built_in import BuiltIn


class Kind(IntEnum):
    """In the order of the encoder's outputs, which model files depend on."""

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


_MEMBERS = {
    BuiltIn.OTHER: "PERSON CLUTTER LAMP SCREEN BOOK ITEM POT",
    BuiltIn.GROUND: "ROAD PARKING PAVEMENT EARTH ROCK BALLAST",
    BuiltIn.HIGH_VEGETATION: "HERB SHRUB CROWN BRANCH TRUNK LOG STALK LEAF FRUIT",
    BuiltIn.BUILDING: "FACADE WINDOW ROOF",
    BuiltIn.POLE: "POLE SIGN",
    BuiltIn.WALL: "WALL DOOR PANE PICTURE CURTAIN",
    BuiltIn.FURNITURE: "TABLE CHAIR SOFA BED CABINET SHELF",
}
_CLASSES = {Kind[name]: each for each, names in _MEMBERS.items() for name in names.split()}

BUILT_IN = np.array([_CLASSES.get(kind) or BuiltIn[kind.name] for kind in Kind], np.uint8)
"""The code of each kind's built-in class. A kind that is not listed has a class of its own name.

All vegetation is high here. It is divided by its height only in predicting.
"""

STUFF = (BUILT_IN == BuiltIn.GROUND) | np.isin(
    list(Kind), [Kind.WATER, Kind.HERB, Kind.LOW_NOISE, Kind.HIGH_NOISE, Kind.FLOOR, Kind.WALL, Kind.CEILING]
)
"""For each kind, whether its points belong to no object."""
