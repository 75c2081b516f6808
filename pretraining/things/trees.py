"""Broadleaves and conifers: a stem, branches, and clumps of leaves as fine as the scan can show."""

from typing import NamedTuple, Self

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import BALL, DOME, Shape, directions, turned, vectors
from pretraining.randomness import log_uniform, unit_vectors
from pretraining.site import Site

_BARE = 2.0
"""The least depth of a crown in winter."""


class Species(NamedTuple):
    """What the trees of a stand have in common.

    Attributes:
        bare: The share of the height that is below the crown.
        spread: The crown's width, over the tree's height.
        widest: Where the crown is widest, from 0 at its base to 1 at its top.
        depth: How far a ray gets into a clump of leaves, in metres. Winter twigs let it go far.
        fullness: How many clumps there are, against a crown with no gaps.
    """

    is_conifer: bool
    bare: float
    spread: float
    widest: float
    depth: float
    fullness: float

    @classmethod
    def random(cls, rng: np.random.Generator, *, crowded: bool) -> Self:
        bare = rng.uniform(0.18, 0.68) if crowded else rng.uniform(0.08, 0.4)
        if rng.random() < (0.5 if crowded else 0.2):
            spread = rng.uniform(0.15, 0.33) if crowded else rng.uniform(0.25, 0.55)
            return cls(
                True, bare, spread, rng.uniform(0.05, 0.4), log_uniform(rng, 0.15, 1.2), rng.uniform(0.3, 1.1)
            )
        spread = rng.uniform(0.25, 0.5) if crowded else rng.uniform(0.4, 1.1)
        depth = log_uniform(rng, 0.12, 1.2) if rng.random() < 0.75 else log_uniform(rng, _BARE, 8)
        return cls(False, bare, spread, rng.uniform(0.25, 0.65), depth, rng.uniform(0.5, 1))

    def outline(self, share: np.ndarray) -> np.ndarray:
        """The crown's radius, as a share of its largest, at these shares of its length."""
        above = np.clip((share - self.widest) / (1 - self.widest), 0, 1)
        below = np.sqrt(np.clip(0.15 + 0.85 * share / self.widest, 0, 1))
        return below * (1.04 - above ** (1 + 2 * self.widest) if self.is_conifer else np.sqrt(1 - above**2))


class _Crown(NamedTuple):
    """One tree's measures, in metres. The crown starts at `bare`, on a stem through (K, 3) points."""

    stem: np.ndarray
    bare: float
    length: float
    radius: float
    girth: float
    clump: float


def open_grown(site: Site, tallest: float = 20) -> None:
    tree(site, Species.random(site.rng, crowded=False), log_uniform(site.rng, 2.5, tallest))


def tree(site: Site, species: Species, height: float, finest: float = 0.9) -> None:
    """One tree, whose clumps of leaves are no smaller than `finest` metres."""
    rng = site.rng
    bare = height * min(species.bare * rng.uniform(0.7, 1.25), 0.8)
    radius = height * species.spread * rng.uniform(0.4, 0.6)
    girth = 0.03 + height * rng.uniform(0.008, 0.018) + 0.03 * radius
    knots = np.linspace(0, 1, 10 if site.shows(0.3) else 3)
    crooked = np.cumsum(rng.normal(0, 0.002 if species.is_conifer else 0.008, (len(knots), 2)), 0)
    top = height * (0.97 if species.is_conifer else 0.85)
    stem = np.column_stack(
        [
            height * (knots[:, None] * rng.normal(0, 0.035, 2) + crooked - crooked[0]),
            knots * (top + 0.6) - 0.6,
        ]
    )
    site.tube(Kind.TRUNK, stem, girth * (1 - knots[:-1]) ** 0.8, rough=0.02 * girth)
    if site.shows(0.2):  # the flare of the roots
        site.add(Kind.TRUNK, (0, 0, -0.5), (2 * girth, 2 * girth, 0.8 + 2 * girth), DOME, rough=0.04 * girth)
    clump = max(finest * min(1, height / 10) ** 0.5, min(3 * site.assembly.spacing, 1.1 * radius))
    branch = _whorls if species.is_conifer else _limbs
    branch(site, species, _Crown(stem, bare, height - bare, radius, girth, clump))


def _on_stem(stem: np.ndarray, z: np.ndarray) -> np.ndarray:
    return vectors(np.interp(z, stem[:, 2], stem[:, 0]), np.interp(z, stem[:, 2], stem[:, 1]), z)


def _limbs(site: Site, species: Species, crown: _Crown) -> None:
    """Limbs curve out to a lopsided outline. Each ends in a lobe, whose twigs carry the clumps."""
    stem, bare, length, radius, girth, clump = crown
    rng, area = site.rng, 4.5 * radius * (length + radius)
    count = int(np.clip(1.5 * species.fullness * area / clump**2, 7, 700))
    limbs = min(count, int(rng.integers(12, 30)))
    share = (np.arange(limbs) + rng.random(limbs)) / limbs
    azimuth = 2.4 * np.arange(limbs) + rng.normal(0, 0.5, limbs)
    share[-1], lobe = 1, max(0.0, np.sqrt(area / limbs) * rng.uniform(0.4, 0.6) - clump / 3)
    out = (
        max(radius - lobe / 2 - clump / 3, radius / 3)
        * species.outline(share)
        * rng.uniform(0.7, 1.15, limbs)
    )
    out *= 1 + 0.25 * np.cos(azimuth - rng.uniform(0, 7))
    z = bare + clump / 3 + share * max(length - lobe - 0.7 * clump, 0.3 * length)
    end = _on_stem(stem, z) + out[:, None] * directions(azimuth, 0)
    start = _on_stem(stem, np.clip(z - out * rng.uniform(0.3, 1.6, limbs), 0.8 * bare, stem[-1, 2]))
    t = np.linspace(0, 1, 5)[:, None]
    course = start[:, None] + (end - start)[:, None] * t ** np.array([0.85, 0.85, rng.uniform(0.7, 1.5)])
    course += rng.normal(0, 0.04 * radius, course.shape) * (t > 0)
    limb = np.arange(count) % limbs
    fork = course[limb, rng.choice([2, 3, 4], count, p=[0.1, 0.25, 0.65])]
    centre = fork + lobe * unit_vectors(rng, count) * rng.uniform(0.5, 1.2, (count, 1))
    size = clump * rng.uniform((0.9, 0.6, 0.25), (1.9, 1.5, 0.9), (count, 3))
    lean = turned(rng.uniform(0, 7, count), 2) @ turned(rng.normal(0, 0.3, count), 0)
    depth = species.depth * max(1, clump / 1.5) ** 0.5
    site.add(Kind.CROWN, centre - size * (0, 0, 0.5), size, BALL, depth=depth, lean=lean)
    if site.shows(0.45):
        site.tube(
            Kind.BRANCH,
            course,
            girth * rng.uniform(0.2, 0.5, (limbs, 1)) * (1 - 0.6 * share[:, None]) * (1 - t[:-1, 0]),
        )
    if site.shows(0.2):
        site.rods(Kind.BRANCH, fork, centre, 0.008 + 0.03 * girth)
    if site.shows(0.2) and species.depth >= _BARE:
        start = np.concatenate([(fork + centre) / 2, centre, centre])
        site.rods(
            Kind.BRANCH, start, start + clump * (unit_vectors(rng, 3 * count) + np.array([0, 0, 0.4])), 0.014
        )


def _whorls(site: Site, species: Species, crown: _Crown) -> None:
    """Flat sprays round the stem, which droop low down and rise near the top, over the stubs of dead ones."""
    stem, bare, length, radius, girth, clump = crown
    rng = site.rng
    count = int(np.clip(2.2 * species.fullness * length * (radius + 0.6) / clump**2, 9, 260))
    share = (np.arange(count) / count) ** 1.2
    out = (radius * species.outline(share) + 0.15) * rng.uniform(0.5, 1.35, count)
    start = _on_stem(stem, bare + length * 0.97 * share)
    along = out[:, None] * directions(
        2.4 * np.arange(count) + rng.normal(0, 0.6, count), rng.uniform(-0.5, 0.1) + 0.6 * share**2
    )
    width = np.minimum(clump * rng.uniform(0.8, 1.5, count), 1.3 * out)
    site.rods(
        Kind.CROWN,
        start + rng.uniform(0, 0.35) * along,
        start + along,
        width,
        BALL,
        flat=rng.uniform(0.4, 0.8),
        depth=species.depth,
    )
    core = _on_stem(stem, np.array(bare + 0.4 * length)), _on_stem(stem, np.array(bare + length))
    site.rods(
        Kind.CROWN,
        *core,
        0.8 * radius,
        Shape(1, 1, dome=1, slope_x=0.8, slope_y=0.8),
        depth=4 * species.depth / species.fullness**2,
    )
    if site.shows(0.2):
        site.rods(Kind.BRANCH, start, start + 0.8 * along, 0.008 + 0.1 * girth * (1 - share), DOME)
    if site.shows(0.35):
        stubs = rng.integers(0, 50)
        start = _on_stem(stem, bare * rng.uniform(0.02, 1, stubs) ** 0.5)
        along = (
            radius
            * rng.uniform(0.1, 0.7, (stubs, 1))
            * directions(rng.uniform(0, 7, stubs), rng.normal(-0.2, 0.2, stubs))
        )
        site.rods(Kind.BRANCH, start, start + along, 0.025, DOME)


def log(site: Site, length: float) -> None:
    """A fallen stem that lies along x, with a few broken branches and perhaps its roots."""
    rng, knots = site.rng, np.linspace(0, 1, 6)
    girth = 0.06 + length * rng.uniform(0.01, 0.03)
    stem = vectors(length * knots, 0, girth * rng.uniform(0, 0.5)) + rng.normal(0, 0.005 * length, (6, 3))
    site.tube(Kind.LOG, stem, girth * (1 - 0.6 * knots[:-1]), rough=0.04 * girth)
    start = stem[rng.integers(2, 6, rng.integers(0, 8))]
    site.rods(
        Kind.LOG,
        start,
        start + unit_vectors(rng, len(start)) * rng.uniform(0.3, 2, (len(start), 1)),
        girth / 4,
        DOME,
    )
    if rng.random() < 0.2:
        site.add(Kind.LOG, (0, 0, -girth), (girth, 5 * girth, 4.5 * girth), BALL, rough=0.05)


def stump(site: Site) -> None:
    """A cut stump, or the standing snag of a dead tree."""
    rng = site.rng
    girth, height = rng.uniform(0.2, 0.7), rng.uniform(0.2, 0.8) if rng.random() < 0.7 else rng.uniform(2, 10)
    site.add(
        Kind.LOG,
        (0, 0, -0.4),
        (girth, girth, height + 0.4),
        Shape(1, 1, dome=0.4),
        rough=0.015,
        lean=turned(rng.normal(0, 0.08), 0),
    )
