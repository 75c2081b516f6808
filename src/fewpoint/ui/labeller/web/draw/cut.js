// What is cut away: all but a vertical slab, all outside a range of heights, and what covers one point.

import { dot, scale } from "./vector.js";

/** @import { Plane, Vector } from "../types" */

/** @type {Plane} */
const EVERYWHERE = [0, 0, 0, 1];

export class Cut {
  /**
   * The slab's level normal, how far along that its middle lies, and its thickness.
   * @type {{ normal: Vector, offset: number, thickness: number } | null}
   */
  section = null;
  lowest = -Infinity;
  highest = Infinity;
  /**
   * A point that nothing may cover.
   * @type {Vector | null}
   */
  keyhole = null;

  /**
   * Keep the slab through a point that a camera with this yaw faces.
   * @param {Vector} point
   * @param {number} yaw
   * @param {number} thickness
   */
  sliceAt(point, yaw, thickness) {
    /** @type {Vector} */
    const normal = [-Math.sin(yaw), Math.cos(yaw), 0];
    this.section = { normal, offset: dot(normal, point), thickness };
  }

  /**
   * Always four, as the shader expects.
   * @returns {Plane[]}
   */
  get planes() {
    const slab = this.section;
    return [
      slab ? [...slab.normal, slab.thickness / 2 - slab.offset] : EVERYWHERE,
      slab ? [...scale(slab.normal, -1), slab.thickness / 2 + slab.offset] : EVERYWHERE,
      Number.isFinite(this.lowest) ? [0, 0, 1, -this.lowest] : EVERYWHERE,
      Number.isFinite(this.highest) ? [0, 0, -1, this.highest] : EVERYWHERE,
    ];
  }
}
