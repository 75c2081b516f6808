// A camera that orbits a target, with z up. Places on the screen are in CSS pixels from its top left.

import { add, dot, scale, subtract } from "./vector.js";

/** @import { Plane, Vector } from "../types" */

const FOCAL = 2.4; // in half heights of the screen, which gives a field of view of 45°
export const DOWN = Math.PI / 2;

export class Camera {
  /** @type {Vector} */
  target = [0, 0, 0];
  distance = 1;
  /** Radians anticlockwise from looking along y. */
  yaw = 0;
  /** Radians from looking level to looking down. */
  pitch = 0;
  /** Whether it has no perspective. */
  flat = false;
  width = 1;
  height = 1;

  /**
   * Its own directions: to the right, up, and back from the target.
   * @returns {[Vector, Vector, Vector]}
   */
  get axes() {
    const [sy, cy] = [Math.sin(this.yaw), Math.cos(this.yaw)];
    const [sp, cp] = [Math.sin(this.pitch), Math.cos(this.pitch)];
    return [
      [cy, sy, 0],
      [-sy * sp, cy * sp, cp],
      [sy * cp, -cy * cp, sp],
    ];
  }

  get eye() {
    return add(this.target, this.axes[2], this.distance);
  }

  /** The pixels that one unit covers at a depth of one. */
  get focal() {
    return (FOCAL * this.height) / 2;
  }

  /** The length that one pixel covers at a point, or at the target. */
  pixelAt(point = this.target) {
    return (this.flat ? this.distance : this.distance - this.#local(point)[2]) / this.focal;
  }

  /**
   * Where a point is on the screen; null if it is behind the camera.
   * @param {Vector} point
   * @returns {[number, number] | null}
   */
  project(point) {
    const [x, y] = this.#local(point);
    const pixel = this.pixelAt(point);
    return pixel > 0 ? [this.width / 2 + x / pixel, this.height / 2 - y / pixel] : null;
  }

  /**
   * What is under a place on the screen, as far away as the target.
   * @param {number} x
   * @param {number} y
   */
  unproject(x, y) {
    const pixel = this.pixelAt();
    return this.#offset(this.target, [(x - this.width / 2) * pixel, (this.height / 2 - y) * pixel, 0]);
  }

  /**
   * The four sides of what it sees.
   * @returns {Plane[]}
   */
  get planes() {
    const [right, up, back] = this.axes;
    /** @type {(side: Vector, pixels: number) => Plane[]} */
    const pair = (side, pixels) =>
      [1, -1].map((sign) => {
        const slope = pixels / 2 / this.focal;
        const normal = add(scale(side, sign), back, this.flat ? 0 : -slope);
        return [...normal, slope * this.distance - dot(normal, this.target)];
      });
    return [...pair(right, this.width), ...pair(up, this.height)];
  }

  /**
   * Move so that some points are all seen, in the middle of the screen.
   * @param {Vector[]} points
   * @param {number} room How much more than them is seen.
   */
  frame(points, room) {
    const local = points.map((point) => this.#local(point));
    const slopes = [this.width, this.height].map((side) => side / 2 / this.focal / room);
    const lean = this.flat ? 0 : 1;
    // On each axis, where the two sides of the view that just hold the points cross the target's plane.
    const sides = slopes.map((slope, axis) =>
      [-1, 1].map((sign) => sign * Math.max(...local.map((at) => sign * at[axis] + lean * slope * at[2]))),
    );
    const depth = local.reduce((sum, at) => sum + at[2], 0) / local.length;
    const needed = Math.max(...sides.map(([low, high], axis) => (high - low) / 2 / slopes[axis]));
    const [x, y] = sides.map(([low, high]) => (low + high) / 2);
    this.target = this.#offset(this.target, [x, y, depth]);
    this.distance = Math.max(needed - lean * depth, 1e-6);
  }

  /**
   * Turn about a point, which keeps its place on the screen.
   * @param {Vector} pivot
   * @param {number} yaw
   * @param {number} pitch
   */
  orbit(pivot, yaw, pitch) {
    const held = this.#local(pivot);
    this.yaw += yaw;
    this.pitch = Math.max(-DOWN, Math.min(DOWN, this.pitch + pitch));
    this.target = this.#offset(pivot, scale(held, -1));
  }

  /**
   * Slide, so that a point moves by some pixels.
   * @param {Vector} held
   * @param {number} x
   * @param {number} y
   */
  pan(held, x, y) {
    const pixel = this.pixelAt(held);
    this.target = this.#offset(this.target, [-x * pixel, y * pixel, 0]);
  }

  /**
   * Move toward a point, which keeps its place on the screen and sets the depth of the target.
   * @param {Vector} held
   * @param {number} factor Below 1 to come nearer.
   */
  zoom(held, factor) {
    const nearer = this.#local(held)[2];
    this.target = add(this.target, this.axes[2], nearer);
    this.target = add(held, subtract(this.target, held), factor);
    this.distance = (this.distance - (this.flat ? 0 : nearer)) * factor;
  }

  /**
   * A point along its own axes, from the target.
   * @param {Vector} point
   * @returns {Vector}
   */
  #local(point) {
    const [right, up, back] = this.axes;
    const offset = subtract(point, this.target);
    return [dot(offset, right), dot(offset, up), dot(offset, back)];
  }

  /**
   * @param {Vector} start
   * @param {Vector} steps Along its own axes.
   */
  #offset(start, steps) {
    const [right, up, back] = this.axes;
    return add(add(add(start, right, steps[0]), up, steps[1]), back, steps[2]);
  }
}
