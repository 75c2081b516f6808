// Moving the main viewport's camera and its cross-section.

import { DOWN } from "./draw/camera.js";
import { pointAt } from "./draw/picking.js";
import { add, corners, distance, dot, middle, subtract } from "./draw/vector.js";

/**
 * @import { Box, Vector } from "./types"
 * @import { Viewport } from "./draw/viewport.js"
 * @import { Server } from "./server.js"
 */

const FREE_PITCH = 0.6;
const TURN = 0.006; // radians for a pixel of dragging
const ZOOM = 0.0016; // for a pixel of scrolling
const PIVOT_SLACK = 40;
const SECTION_GAPS = 10;

export class Navigation {
  #server;
  #viewport;
  #untouched = true;
  /** @type {{ x: number, y: number, point: Vector } | null} */
  #zoomed = null;
  /** Where the camera was before the section was cut. */
  #uncut = {};

  /**
   * @param {Server} server
   * @param {Viewport} viewport
   */
  constructor(server, viewport) {
    this.#server = server;
    this.#viewport = viewport;
    Object.assign(viewport.camera, { yaw: server.state.scan.yaw, pitch: FREE_PITCH });
    server.watchPart(
      ({ scan }) => scan.box,
      () => this.#untouched && this.home(),
    );
    let [flown] = server.state.focus;
    server.watch(({ focus: [serial, box] }) => {
      if (serial !== flown) this.flyTo(box);
      flown = serial;
    });
    server.watchPart(
      ({ question }) => question?.centre ?? null,
      (centre) => {
        viewport.cut.keyhole = centre;
        if (!centre) viewport.redraw();
      },
    );
    viewport.element.addEventListener("wheel", (event) => this.#scroll(event), { passive: false });
  }

  /** @returns {"top" | "side" | "free"} */
  get view() {
    const { flat, pitch } = this.#viewport.camera;
    if (!flat) return "free";
    return pitch ? "top" : "side";
  }

  home() {
    this.#viewport.camera.frame(this.#server.state.scan.outline, 1.08);
    this.#viewport.jumped();
  }

  /** @param {Box} box */
  flyTo(box) {
    this.#untouched = false;
    this.#viewport.camera.frame(corners(box), 1.4);
    this.#viewport.jumped();
  }

  /**
   * Asked for again, the side view turns by a quarter.
   * @param {"top" | "side" | "free"} view
   */
  look(view) {
    const { camera, cut } = this.#viewport;
    const centre = this.pivotAt(camera.width / 2, camera.height / 2);
    camera.zoom(centre, 1);
    if (view === "free") Object.assign(camera, { flat: false, pitch: FREE_PITCH });
    if (view === "top") Object.assign(camera, { flat: true, pitch: DOWN, yaw: 0 });
    if (view === "side") {
      const quarter = Math.round(camera.yaw / DOWN) + Number(this.view === "side");
      const facing = cut.section && Math.atan2(-cut.section.normal[0], cut.section.normal[1]);
      Object.assign(camera, { flat: true, pitch: 0, yaw: facing ?? quarter * DOWN });
    }
    if (this.#untouched) this.home();
    else this.#viewport.jumped();
  }

  /**
   * The point that a drag or a scroll at this place holds on to.
   * @param {number} x
   * @param {number} y
   */
  pivotAt(x, y) {
    const { renderer, camera } = this.#viewport;
    return pointAt(renderer, x, y, PIVOT_SLACK)?.position ?? camera.unproject(x, y);
  }

  /**
   * Follow a drag of some pixels. The top and side views slide, and never turn.
   * @param {Vector} pivot
   * @param {number} x
   * @param {number} y
   * @param {boolean} turns
   */
  drag(pivot, x, y, turns) {
    const { camera } = this.#viewport;
    if (turns && !camera.flat) camera.orbit(pivot, -x * TURN, y * TURN);
    else camera.pan(pivot, x, y);
    this.#untouched = false;
    this.#viewport.moved();
  }

  /**
   * Cut a section along a line, and face it.
   * @param {Vector} start
   * @param {Vector} end
   */
  cutSection(start, end) {
    const { camera, cut } = this.#viewport;
    const [along, { scan }] = [subtract(end, start), this.#server.state];
    const length = Math.hypot(along[0], along[1]);
    const yaw = Math.atan2(along[1], along[0]);
    const thickness =
      cut.section?.thickness ?? Number(Math.max(SECTION_GAPS * scan.gap, length / 40).toPrecision(1));
    const { target, distance, pitch, flat } = camera;
    if (!cut.section) this.#uncut = { target, distance, pitch, flat, yaw: camera.yaw };
    cut.sliceAt(start, yaw, thickness);
    Object.assign(camera, { flat: true, pitch: 0, yaw, target: middle(start, end) });
    camera.distance = (1.15 * Math.max(length, thickness) * camera.focal) / camera.width;
    this.#untouched = false;
    this.#viewport.jumped();
  }

  /**
   * Move the section away from the camera by some of its thicknesses, but not off the scan.
   * @param {number} steps
   */
  stepSection(steps) {
    const { camera, cut } = this.#viewport;
    if (!cut.section) return;
    const { normal, offset, thickness } = cut.section;
    const [low, high] = this.#server.state.scan.box;
    const reach = (Math.abs(normal[0]) * (high[0] - low[0]) + Math.abs(normal[1]) * (high[1] - low[1])) / 2;
    const centre = dot(normal, middle(low, high));
    cut.section.offset = Math.max(centre - reach, Math.min(centre + reach, offset + steps * thickness));
    camera.target = add(camera.target, normal, cut.section.offset - offset);
    this.#viewport.jumped();
  }

  /** Go back to the view that it was cut in. */
  endSection() {
    const { camera, cut } = this.#viewport;
    if (cut.section) Object.assign(camera, this.#uncut);
    cut.section = null;
    this.#viewport.jumped();
  }

  /** @param {WheelEvent} event */
  #scroll(event) {
    event.preventDefault();
    const { offsetX: x, offsetY: y } = event;
    const { camera, moving } = this.#viewport;
    const { gap, box } = this.#server.state.scan;
    if (!moving || this.#zoomed?.x !== x || this.#zoomed.y !== y)
      this.#zoomed = { x, y, point: this.pivotAt(x, y) };
    const factor = Math.exp(ZOOM * event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30));
    const height = camera.pixelAt(this.#zoomed.point) * camera.height;
    const allowed = Math.max(gap / height, Math.min(factor, (20 * distance(...box) + gap) / height));
    camera.zoom(this.#zoomed.point, allowed);
    this.#untouched = false;
    this.#viewport.moved();
  }
}
