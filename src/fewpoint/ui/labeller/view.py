"""The 3D view: the points, a pin on each click, and a sight on the suggested point."""

import numpy as np
import viser

from fewpoint.ui.labeller.stage import Ray, Stage

_FIELD_OF_VIEW = np.radians(45)
_INK, _SIGHT = (255, 255, 255), (255, 0, 200)
_PIN_HEAD_PIXELS = 14


def ray_of(event: viser.SceneClickEvent) -> Ray:
    camera = event.client.camera
    pixel = 2 * np.tan(camera.fov / 2) / camera.image_height
    return Ray(np.array(event.ray_origin), np.array(event.ray_direction), float(pixel))


class Viewport:
    def __init__(self, server: viser.ViserServer, stage: Stage, colours: np.ndarray) -> None:
        self._server, self._stage, self._pins = server, stage, np.zeros((0, 2, 3), np.float32)
        self._size, self._close_up = 1.0, False
        server.scene.configure_environment_map(None)  # nothing here is lit, and loading it delays the picture
        server.scene.configure_default_lights(enabled=False, cast_shadow=False)
        self._cloud = server.scene.add_point_cloud(
            "/scan",
            stage.points,
            self._shaded(colours),
            point_size=stage.radius,  # viser draws this as a radius
            point_shape="circle",
            point_shading="flat",
            precision="float32",
        )
        flat = stage.half_size[2] < 0.6 * stage.half_size[:2].max()
        way = np.array([0.08, -0.66, 0.75] if flat else [0.2, -0.92, 0.33])
        self._home = way * max(2.55 * float(np.linalg.norm(stage.half_size)), 1)
        server.initial_camera.fov, server.initial_camera.position = _FIELD_OF_VIEW, self._home

    def paint(self, colours: np.ndarray) -> None:
        self._cloud.colors = self._shaded(colours)

    def resize(self, factor: float) -> None:
        self._size = factor
        self._cloud.point_size = factor * self._stage.radius * (0.5 if self._close_up else 1)

    def point_under(self, ray: Ray) -> int | None:
        return ray.pick(self._stage.points, self._cloud.point_size)

    def pin_under(self, ray: Ray) -> int | None:
        """The pin whose head or foot is nearest to the cursor, if any is near."""
        end = ray.pick(self._pins.reshape(-1, 3), 0)
        return None if end is None else end // 2

    def show_pins(self, points: np.ndarray, colours: np.ndarray) -> None:
        """Stand a pin, whose head has one of the (K, 3) colours, on each of (K,) points."""
        feet, rise = self._stage.points[points], np.array([0, 0, 6 * self._stage.radius], np.float32)
        self._pins = np.stack([feet, feet + rise], 1)
        heads = self._pins[:, 1:] + np.array([[0, 0, 0], [0.001, 0.002, 0.003]]) * self._stage.radius
        self._lines("/stems", self._pins, _INK, 2)
        self._lines("/rims", heads, _INK, _PIN_HEAD_PIXELS)
        self._lines("/heads", heads, colours[:, None].repeat(2, 1), _PIN_HEAD_PIXELS - 4)

    def show_sight(self, point: int | None) -> None:
        """Mark a point and turn every camera to it. From so close, smaller points show shapes better."""
        self._close_up = point is not None
        self.resize(self._size)
        target, ways = self._stage.points[point or 0].astype(np.float64), np.vstack([np.eye(3), -np.eye(3)])
        arms = target + ways[:, None] * np.array([[0], [9]]) * self._stage.radius
        self._lines("/sight", arms if self._close_up else arms[:0], _SIGHT, 4)
        self._server.scene.add_point_cloud(
            "/sight/point",
            target[None],
            _SIGHT,
            point_size=self._stage.radius,
            point_shape="circle",
            point_shading="flat",
            precision="float32",
        )
        self._server.scene.add_label(
            "/sight/tag", "?", position=arms[2, 1], anchor="bottom-center", visible=self._close_up
        )
        if point is None:
            return
        for client in self._server.get_clients().values():
            bearing = client.camera.position - client.camera.look_at
            _move(client, self._stage.viewpoint(target, bearing), target)

    def show_all(self) -> None:
        for client in self._server.get_clients().values():
            _move(client, self._home, np.zeros(3))

    def _shaded(self, colours: np.ndarray) -> np.ndarray:
        return (colours * self._stage.shade).astype(np.uint8)

    def _lines(
        self, name: str, ends: np.ndarray, colours: np.ndarray | tuple[int, int, int], pixels: int
    ) -> None:
        linear = (255 * (np.asarray(colours) / 255) ** 2.2).astype(np.uint8)  # lines take no gamma; points do
        self._server.scene.add_line_segments(
            name, ends, linear, thickness=pixels, thickness_units="screen", visible=len(ends) > 0
        )


def _move(client: viser.ClientHandle, position: np.ndarray, target: np.ndarray) -> None:
    with client.atomic():
        client.camera.position = position
        client.camera.look_at = target
