"""Points matched between photographs: only the surfaces in view, smoothed, and with holes."""

import numpy as np
from scipy.ndimage import gaussian_filter, median_filter

from fewpoint.core.kinds import Kind
from pretraining.bodies import directions, facing, vectors
from pretraining.randomness import field, log_uniform
from pretraining.scanning.echoes import Beam, Tracer
from pretraining.scanning.outliers import with_outliers
from pretraining.scanning.processing import clipped, filled, thinned, within
from pretraining.scene import Scan, Scene


def aerial(scene: Scene, density: float, rng: np.random.Generator) -> Scan:
    """A surface model from straight above, or a cloud from a few oblique views."""
    spacing, terrain = density**-0.5, scene.terrain
    tracer = Tracer(scene, Beam(reach=log_uniform(rng, 0.03, 0.2), footprint=min(spacing, 0.6), gain=0), rng)
    views, blur, noise = rng.choice([1, 3]), rng.uniform(0.5, 1.4), spacing * log_uniform(rng, 0.05, 0.3)
    azimuth, slant = rng.uniform(0, 7) + 2.1 * np.arange(views), rng.uniform(0.2, 0.6) * (views > 1)
    scan = Scan.joined(
        _view(tracer, direction, spacing * views**0.4, blur, noise)
        for direction in directions(azimuth, slant - np.pi / 2)
    )
    scan = clipped(scan.subset(terrain.holds(scan.xyz)), terrain.side, rng)
    return with_outliers(scan, spacing, terrain, rng)


def close_range(scene: Scene, spacing: float, rng: np.random.Generator) -> Scan:
    """A small subject photographed from all round, and usually cut out from what it stands on."""
    tracer = Tracer(scene, Beam(), rng)
    views, noise = int(rng.integers(5, 9)), spacing * log_uniform(rng, 0.08, 0.4)
    pixel = max(spacing, float(np.linalg.norm(scene.subject[1] - scene.subject[0])) / 450)
    around = directions(2.4 * np.arange(views), -rng.uniform(0, 1, views))
    scan = within(
        Scan.joined(_view(tracer, each, pixel, 0, noise) for each in around),
        scene.subject + np.array([[-0.02], [0.02]]),
    )
    if rng.random() < 0.7:
        scan = scan.subset(scan.kind != Kind.FLOOR)
    return thinned(scan, spacing, rng)


def _view(tracer: Tracer, direction: np.ndarray, pixel: float, blur: float, noise: float) -> Scan:
    """A depth map of the subject, by parallel rays, which is blurred over `blur` pixels."""
    rng, camera, (low, high) = tracer.rng, facing(direction).T, tracer.scene.subject
    half = np.abs(camera) @ (high - low) / 2
    down, right = np.meshgrid(*(np.arange(-each, each, pixel) for each in half[:2]), indexing="ij")
    jitter = rng.normal(0, pixel * rng.choice([0, 0.25]), (2, *down.shape))
    film = vectors(down + jitter[0], right + jitter[1], -half[2] - 1).reshape(-1, 3)
    origin = (low + high) / 2 + film @ camera
    scan, ray = tracer.trace(origin, np.broadcast_to(direction, origin.shape))
    if not len(ray):
        return scan
    echo = np.full(down.shape, -1)
    echo.flat[ray] = np.arange(len(ray))
    echo = filled(echo, echo >= 0)
    depth = ((scan.xyz - origin[ray]) @ direction)[echo]
    smear = (gaussian_filter(median_filter(depth, 3), blur) if blur else depth) - depth
    shift = smear + noise * (field(rng, echo.shape, 1.5) + field(rng, echo.shape, 10)) / 1.4
    scan = scan.moved(shift.flat[ray][:, None] * direction)
    # A point that is drawn toward something nearer, as at the foot of a wall, becomes a part of that.
    drawn, rim = smear < -max(pixel, 0.3), smear > max(pixel, 0.3) / 2
    if rim.any():
        source = np.where(drawn, filled(echo, rim), echo).flat[ray]
        scan = scan._replace(kind=scan.kind[source], instance=scan.instance[source])
    doubt = field(rng, echo.shape, rng.uniform(3, 15)) + np.tanh(np.abs(smear) / pixel)
    return scan.subset(doubt.flat[ray] < rng.uniform(1.6, 3.2))
