"""A simulated airborne scan of a suburb with known classes and objects, and simulated clicks on it."""

from fewpoint.simulation.clicks import simulate_clicks
from fewpoint.simulation.scanner import simulate_scan
from fewpoint.simulation.suburb import BUILDING, CAR, CLASS_NAMES, GROUND, POLE, TREE

__all__ = ["BUILDING", "CAR", "CLASS_NAMES", "GROUND", "POLE", "TREE", "simulate_clicks", "simulate_scan"]
