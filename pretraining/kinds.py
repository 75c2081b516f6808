"""What a simulated point lies on. These are the classes that the encoder is trained to tell apart."""

from enum import IntEnum


class Kind(IntEnum):
    ROAD = 0
    PARKING = 1
    PAVEMENT = 2
    EARTH = 3
    SHRUB = 4
    CROWN = 5
    TRUNK = 6
    WALL = 7
    ROOF = 8
    FENCE = 9
    POLE = 10
    VEHICLE = 11
    PERSON = 12
    CLUTTER = 13
