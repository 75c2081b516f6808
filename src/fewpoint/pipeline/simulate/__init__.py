"""A simulated airborne scan of a suburb with known classes and objects, and simulated clicks on it."""

from fewpoint.pipeline.simulate.clicks import simulate_clicks
from fewpoint.pipeline.simulate.scanner import simulate_scan
from fewpoint.pipeline.simulate.suburb import BUILDING, CAR, CLASS_NAMES, GROUND, POLE, TREE

__all__ = ["BUILDING", "CAR", "CLASS_NAMES", "GROUND", "POLE", "TREE", "simulate_clicks", "simulate_scan"]
