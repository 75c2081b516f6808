// Some points on the graphics card.

/** @import { Vector } from "../types" */

/** The bytes of a `POINT` in `points/levels.py`: x, y, z and gap as floats, then its index in the scan. */
export const POINT_BYTES = 20;
export const COLOUR_BYTES = 4;
const WORDS = POINT_BYTES / 4;

export class Cloud {
  /** The version of the state's colouring that it has. */
  colouring = -1;
  #gl;
  #floats;
  #integers;
  #layout;
  #points;
  #colours;

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {ArrayBuffer} points
   * @param {number | null} [node] The server's number for it, if it is a node of the scan.
   */
  constructor(gl, points, node = null) {
    this.node = node;
    this.count = points.byteLength / POINT_BYTES;
    this.#gl = gl;
    this.#floats = new Float32Array(points);
    this.#integers = new Uint32Array(points);
    this.#layout = gl.createVertexArray();
    this.#points = gl.createBuffer();
    this.#colours = gl.createBuffer();
    gl.bindVertexArray(this.#layout);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#points);
    gl.bufferData(gl.ARRAY_BUFFER, points, gl.STATIC_DRAW);
    gl.vertexAttribPointer(0, 4, gl.FLOAT, false, POINT_BYTES, 0);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#colours);
    gl.vertexAttribPointer(1, 4, gl.UNSIGNED_BYTE, true, 0, 0);
    gl.enableVertexAttribArray(0);
    gl.enableVertexAttribArray(1);
  }

  /**
   * From points that are followed by their colours.
   * @param {WebGL2RenderingContext} gl
   * @param {ArrayBuffer} data
   */
  static coloured(gl, data) {
    const end = (data.byteLength / (POINT_BYTES + COLOUR_BYTES)) * POINT_BYTES;
    const cloud = new Cloud(gl, data.slice(0, end));
    cloud.paint(new Uint8Array(data, end));
    return cloud;
  }

  /** @param {Uint8Array} colours */
  paint(colours) {
    this.#gl.bindBuffer(this.#gl.ARRAY_BUFFER, this.#colours);
    this.#gl.bufferData(this.#gl.ARRAY_BUFFER, colours, this.#gl.DYNAMIC_DRAW);
  }

  draw() {
    if (!this.count) return;
    this.#gl.bindVertexArray(this.#layout);
    this.#gl.drawArrays(this.#gl.POINTS, 0, this.count);
  }

  /** @param {number} row */
  position(row) {
    return /** @type {Vector} */ ([...this.#floats.subarray(WORDS * row, WORDS * row + 3)]);
  }

  /** @param {number} row */
  index(row) {
    return this.#integers[WORDS * row + 4];
  }

  release() {
    this.#gl.deleteVertexArray(this.#layout);
    this.#gl.deleteBuffer(this.#points);
    this.#gl.deleteBuffer(this.#colours);
  }
}
