// What the pointer does in the main viewport.

import { find } from "./dom.js";
import { pointAt, pointsIn } from "./draw/picking.js";
import { oneAtATime, post } from "./server.js";

/**
 * @import { Vector } from "./types"
 * @import { Hit } from "./draw/picking.js"
 * @import { Viewport } from "./draw/viewport.js"
 * @import { Navigation } from "./navigation.js"
 * @import { Server } from "./server.js"
 * @typedef {"click" | "brush" | "lasso" | "section" | "select" | "join" | "split"} Tool
 * @typedef {{ path: [number, number][], pivot: Vector, button: number, draws: boolean, far: boolean }} Drag
 */

const STILL = 4; // pixels that the pointer may stray during a click
const ERASER = "#ffffff";

/** Fires "change" when `tool` does. */
export class Tools extends EventTarget {
  /** @type {Tool} */
  tool = "click";
  #brush = 14;
  #server;
  #viewport;
  #navigation;
  /** @type {[number, number] | null} */
  #cursor = null;
  /** @type {Hit | null} */
  #hovered = null;
  /** @type {Drag | null} */
  #drag = null;
  #erasing = false;

  /**
   * @param {Server} server
   * @param {Viewport} viewport
   * @param {Navigation} navigation
   */
  constructor(server, viewport, navigation) {
    super();
    this.#server = server;
    this.#viewport = viewport;
    this.#navigation = navigation;
    const { element } = viewport;
    element.addEventListener("pointerdown", (event) => this.#press(event));
    element.addEventListener("pointermove", (event) => this.#move(event));
    element.addEventListener("pointerup", (event) => this.#release(event));
    element.addEventListener("pointercancel", () => this.cancel());
    element.addEventListener("pointerleave", () => this.#hover(null));
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    viewport.addEventListener("overlay", () => this.#draw());
    viewport.addEventListener("drawn", () => this.#hover(this.#cursor));
    server.watch(({ selection }) => {
      if (!selection && (this.tool === "join" || this.tool === "split")) this.use("select");
    });
  }

  /** @param {Tool} tool */
  use(tool) {
    this.tool = tool;
    this.cancel();
    this.dispatchEvent(new Event("change"));
  }

  /** Drop the stroke that is being drawn, and say whether there was one. */
  cancel() {
    const drew = Boolean(this.#drag?.draws);
    this.#drag = null;
    this.#viewport.redrawOverlay();
    return drew;
  }

  /** @param {number} factor */
  resizeBrush(factor) {
    this.#brush = Math.max(2, Math.min(200, this.#brush * factor));
    this.#viewport.redrawOverlay();
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const { offsetX: x, offsetY: y, button } = event;
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    this.#viewport.element.setPointerCapture(event.pointerId);
    const draws = button === 0 && !event.altKey && ["brush", "lasso", "section"].includes(this.tool);
    this.#drag = { path: [[x, y]], pivot: this.#navigation.pivotAt(x, y), button, draws, far: false };
    this.#move(event);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const { offsetX: x, offsetY: y } = event;
    const drag = this.#drag;
    this.#erasing = event.shiftKey;
    if (drag) {
      const [lastX, lastY] = drag.path[drag.path.length - 1];
      drag.far ||= Math.hypot(x - drag.path[0][0], y - drag.path[0][1]) > STILL;
      if (drag.far) drag.path.push([x, y]);
      if (drag.far && !drag.draws) this.#navigation.drag(drag.pivot, x - lastX, y - lastY, drag.button < 2);
    }
    this.#hover([x, y]);
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const [drag, { tool }] = [this.#drag, this];
    const { renderer } = this.#viewport;
    const labelling = event.shiftKey ? "erase" : "label";
    this.cancel();
    if (drag?.draws && tool === "section") {
      if (!drag.far) return;
      this.#navigation.cutSection(drag.pivot, this.#navigation.pivotAt(event.offsetX, event.offsetY));
      this.use("click");
    } else if (drag?.draws) {
      const points = pointsIn(renderer, this.#shape(drag));
      if (points.length) this.#server.act(labelling, { points });
    } else if (drag?.button === 0 && !drag.far && !event.altKey) {
      const hit = pointAt(renderer, ...drag.path[0]);
      if (hit && tool === "click") this.#server.act(labelling, { points: [hit.point] });
      else if (hit) this.#server.act(tool, { point: hit.point });
    }
  }

  /** @param {[number, number] | null} cursor */
  #hover(cursor) {
    const { renderer, moving } = this.#viewport;
    this.#cursor = cursor;
    this.#hovered = cursor && !moving && !this.#drag?.far ? pointAt(renderer, ...cursor) : null;
    this.#describe();
    this.#viewport.redrawOverlay();
  }

  #describe = oneAtATime(async () => {
    const hit = this.#hovered;
    const facts = hit && (await (await post("point_facts", { point: hit.point, node: hit.node })).json());
    find("#cursor").textContent = facts;
  });

  /** @param {Drag} drag */
  #shape({ path }) {
    return { path, radius: this.tool === "brush" ? this.#brush : null };
  }

  #draw() {
    const { overlay, camera } = this.#viewport;
    const { classes, selection, question } = this.#server.state;
    const labels = ["click", "brush", "lasso"].includes(this.tool) && !this.#erasing;
    const colour = (labels && classes.find((each) => each.chosen)?.colour) || ERASER;
    const drag = this.#drag;
    if (question) overlay.sight(question.centre);
    if (selection) overlay.sight(selection.at);
    if (drag?.draws && this.tool === "section") overlay.line(drag.path[0], drag.path[drag.path.length - 1]);
    else if (drag?.draws) overlay.shape(this.#shape(drag), colour);
    if (this.tool === "brush") overlay.ring(this.#cursor, this.#brush, colour);
    else if (this.#hovered) overlay.ring(camera.project(this.#hovered.position), 6, colour);
  }
}
