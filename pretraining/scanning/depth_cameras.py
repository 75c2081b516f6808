"""Depth cameras: one frame, or many that are fused."""

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

from fewpoint.core.kinds import Kind
from pretraining.bodies import facing, turned, vectors
from pretraining.randomness import field, log_uniform
from pretraining.scanning.echoes import Beam, Tracer
from pretraining.scanning.processing import filled, thinned, within
from pretraining.scene import Scan, Scene


def frame(scene: Scene, rng: np.random.Generator) -> Scan:
    """Of a few views, the one with the most objects. It may be left in the camera's frame, with z not up."""
    tracer = Tracer(scene, Beam(), rng)
    low, high = scene.subject
    targets = (low + high) / 2 + (high - low) * rng.uniform((-0.3, -0.3, -0.35), (0.3, 0.3, 0), (4, 3))
    poses = zip(tracer.stations(4, rng.uniform(1.1, 1.7), 0.9), targets, strict=True)
    origin, target = max(
        poses, key=lambda pose: len(np.unique(depth_image(tracer, pose[0], pose[1], 24, 1e-4).instance))
    )
    scan = depth_image(tracer, origin, target, int(rng.integers(260, 380)), log_uniform(rng, 0.001, 0.004))
    if rng.random() < 0.5:
        scan = within(scan, scene.subject + np.array([[-0.05], [0.05]]))
    if rng.random() < 0.3:
        scan = thinned(scan, float(np.linalg.norm(target - origin)) * rng.uniform(0.003, 0.006), rng)
    x, y, z = target - origin
    pitch = -np.arctan2(z, np.hypot(x, y)) * (rng.random() < 0.3) + rng.normal(0, 0.02)
    turn = turned(np.arctan2(y, x), 2) @ turned(pitch, 1) @ turned(rng.normal(0, 0.02), 0)
    if rng.random() < 0.45:  # a wrong focal length squeezes the view
        turn = turn * [1, log_uniform(rng, 0.35, 1), 1]
    return scan._replace(xyz=(scan.xyz - origin) @ turn)


def fusion(scene: Scene, spacing: float, rng: np.random.Generator) -> Scan:
    """Views from all round the subject, fused and thinned to about `spacing`."""
    tracer, (low, high), parts = Tracer(scene, Beam(), rng), scene.subject, []
    step, drift = log_uniform(rng, 0.0003, 0.0012), spacing * log_uniform(rng, 0.03, 0.25)
    for origin in tracer.stations(int(rng.integers(16, 32)), rng.uniform(1.2, 1.7), 0.5):
        target = (low + high) / 2 + (high - low) * rng.uniform((-0.4, -0.4, -0.5), (0.4, 0.4, 0.2))
        parts.append(depth_image(tracer, origin, target, 150, step).moved(rng.normal(0, drift, 3)))
    scan = within(Scan.joined(parts), scene.subject + np.array([[-0.1], [0.1]]))
    return thinned(scan.subset(scan.kind != Kind.HIGH_NOISE), spacing, rng)


def depth_image(tracer: Tracer, origin: np.ndarray, target: np.ndarray, rows: int, step: float) -> Scan:
    """A camera that measures the inverse of depth, in multiples of `step`, by matching small windows."""
    rng, shape = tracer.rng, (rows, rows * 4 // 3)
    pixel = rng.uniform(0.7, 1.05) / rows
    down, right = (np.indices(shape) - np.reshape(shape, (2, 1, 1)) / 2) * pixel
    camera, fray = facing(target - origin).T, pixel * rng.uniform(0.1, 0.6)
    seen = vectors(down + fray * field(rng, shape, 2), right + fray * field(rng, shape, 2), 1).reshape(-1, 3)
    scan, ray = tracer.trace(origin, seen / np.linalg.norm(seen, axis=1, keepdims=True) @ camera)
    if not len(ray):
        return scan
    inverse = np.zeros(shape)
    inverse.flat[ray] = 1 / ((scan.xyz - origin) @ camera[2])
    inverse = filled(inverse, inverse > 0)
    edge = maximum_filter(inverse, 3) > 1.05 * minimum_filter(inverse, 3)
    blurred, is_inpainted = gaussian_filter(inverse, rng.uniform(0.5, 1.3)), rng.random() < 0.2
    measured = np.where(maximum_filter(edge, 5) & (not is_inpainted), inverse, blurred)
    measured += step * (
        rng.uniform(0.15, 0.5) * field(rng, shape, 2.5) + rng.uniform(0, 0.7) * field(rng, shape, rows / 6)
    )
    if rng.random() < 0.6:
        measured = np.rint(measured / step) * step
    # The projector sits beside the camera, so a near thing casts a shadow on what lies behind it.
    projected = right + 0.075 * inverse
    lost = (np.maximum.accumulate(projected, 1) > projected + pixel) | (edge & (field(rng, shape, 3) > 0))
    kept = ((is_inpainted | ~lost) & (measured > 1 / rng.uniform(6, 10))).flat[ray]
    depth = 1 / np.maximum(measured, 0.01)
    xyz = origin + vectors(down * depth, right * depth, depth).reshape(-1, 3)[ray] @ camera
    is_flying = (np.abs(measured / inverse - 1) > 0.06).flat[ray]
    scan.kind[is_flying], scan.instance[is_flying] = Kind.HIGH_NOISE, 0
    return scan.moved(xyz - scan.xyz).subset(kept)
