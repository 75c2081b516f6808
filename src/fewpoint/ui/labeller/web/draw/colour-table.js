// The colours of some clouds, end to end in a texture. A point's place there is its identity in a frame.

/** @import { Cloud } from "./cloud.js" */

export class ColourTable {
  #gl;
  #unit;
  #width;
  /** @type {Map<Cloud, { first: number, colours: Uint32Array }>} */
  #held = new Map();

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {number} unit The texture unit that it keeps.
   */
  constructor(gl, unit) {
    this.#gl = gl;
    this.#unit = unit;
    this.#width = Math.min(8192, gl.getParameter(gl.MAX_TEXTURE_SIZE));
    exactTexture(gl, unit);
  }

  /**
   * Hold these clouds' present colours. Identities count from 1, in the order given.
   * @param {Cloud[]} clouds
   */
  hold(clouds) {
    if (clouds.every((cloud) => this.#held.get(cloud)?.colours === cloud.colours)) return;
    const [gl, width] = [this.#gl, this.#width];
    const height = Math.ceil(clouds.reduce((sum, cloud) => sum + cloud.count, 1) / width);
    const table = new Uint32Array(width * height);
    let first = 1;
    this.#held.clear();
    for (const cloud of clouds) {
      this.#held.set(cloud, { first, colours: cloud.colours });
      table.set(cloud.colours, first);
      first += cloud.count;
    }
    const bytes = new Uint8Array(table.buffer);
    gl.activeTexture(gl.TEXTURE0 + this.#unit);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
  }

  /**
   * The identity of a cloud's first point.
   * @param {Cloud} cloud
   */
  first(cloud) {
    return this.#held.get(cloud)?.first ?? 0;
  }

  /** @param {number} identity */
  resolve(identity) {
    for (const [cloud, { first }] of this.#held) {
      if (identity < first + cloud.count) return { cloud, row: identity - first };
    }
    throw new RangeError(`No point has the identity ${identity}.`);
  }
}

/**
 * A new texture that is read texel by texel, bound to a unit.
 * @param {WebGL2RenderingContext} gl
 * @param {number} unit
 */
export function exactTexture(gl, unit) {
  const texture = gl.createTexture();
  gl.activeTexture(gl.TEXTURE0 + unit);
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  return texture;
}
