// What is drawn flat over the points: the scale bar, marks on points, and the tool in use.

import { fillShape } from "./picking.js";

/**
 * @import { Vector } from "../types"
 * @import { Camera } from "./camera.js"
 * @import { Shape } from "./picking.js"
 */

const LONGEST_BAR = 130;
const SIGHT = "#ff3fd0";
const SHADOW = "rgb(0 0 0 / 75%)";

export class Overlay {
  #pen;
  #camera;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Camera} camera
   */
  constructor(canvas, camera) {
    this.#pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#camera = camera;
  }

  /**
   * Wipe it, and draw the scale bar. With perspective, that holds at the depth of the camera's target.
   * @param {string} unit
   */
  begin(unit) {
    const [pen, camera, ratio] = [this.#pen, this.#camera, devicePixelRatio];
    const [width, height] = [camera.width, camera.height].map((side) => Math.round(side * ratio));
    if (pen.canvas.width !== width || pen.canvas.height !== height)
      Object.assign(pen.canvas, { width, height });
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.clearRect(0, 0, width / ratio, height / ratio);
    const most = LONGEST_BAR * camera.pixelAt();
    const power = 10 ** Math.floor(Math.log10(most));
    const length = power * ([5, 2].find((step) => step * power <= most) ?? 1);
    const [left, base] = [12.5, camera.height - 12.5];
    const right = left + Math.round(length / camera.pixelAt());
    this.line([left, base - 5], [left, base], [right, base], [right, base - 5]);
    const text = `${camera.flat ? "" : "about "}${Number(length.toPrecision(1))} ${length === 1 ? unit.replace(/s$/, "") : unit}`;
    Object.assign(pen, { font: "12px system-ui, sans-serif", fillStyle: "#fff", strokeStyle: SHADOW });
    Object.assign(pen, { lineWidth: 3, lineJoin: "round" });
    pen.strokeText(text, left + 5, base - 6);
    pen.fillText(text, left + 5, base - 6);
  }

  /** @param {[number, number][]} corners */
  line(...corners) {
    this.#pen.beginPath();
    for (const [x, y] of corners) this.#pen.lineTo(x, y);
    this.#outline("#fff", 1);
  }

  /**
   * @param {[number, number] | null} place
   * @param {number} radius
   * @param {string} colour
   */
  ring(place, radius, colour) {
    if (!place) return;
    this.#pen.beginPath();
    this.#pen.arc(...place, radius, 0, 2 * Math.PI);
    this.#outline(colour, 2);
  }

  /**
   * Cross-hairs that leave their point uncovered.
   * @param {Vector} point
   */
  sight(point) {
    const place = this.#camera.project(point);
    if (!place) return;
    const [pen, [x, y]] = [this.#pen, place];
    pen.beginPath();
    pen.arc(x, y, 7, 0, 2 * Math.PI);
    for (const turn of [0, 0.5, 1, 1.5]) {
      const [across, down] = [Math.cos(turn * Math.PI), Math.sin(turn * Math.PI)];
      pen.moveTo(x + 7 * across, y + 7 * down);
      pen.lineTo(x + 16 * across, y + 16 * down);
    }
    this.#outline(SIGHT, 2);
  }

  /**
   * @param {Shape} shape
   * @param {string} colour
   */
  shape(shape, colour) {
    Object.assign(this.#pen, { globalAlpha: 0.5, fillStyle: colour, strokeStyle: colour });
    fillShape(this.#pen, shape);
    this.#pen.globalAlpha = 1;
    if (shape.radius === null) this.line(...shape.path, shape.path[0]);
  }

  /**
   * Stroke the present path so that it shows on any colour.
   * @param {string} colour
   * @param {number} width
   */
  #outline(colour, width) {
    Object.assign(this.#pen, { strokeStyle: SHADOW, lineWidth: width + 2 }).stroke();
    Object.assign(this.#pen, { strokeStyle: colour, lineWidth: width }).stroke();
  }
}
