// Some points on the graphics card.

/** @import { Vector } from "../types" */

/** The bytes of a `POINT` in `points/levels.py`: x, y, z and gap as floats, then its index in the scan. */
export const POINT_BYTES = 20;
export const COLOUR_BYTES = 4;
const WORDS = POINT_BYTES / 4;

let shapes = 0;

export class Cloud {
  /** The version of the state's colouring that it has. */
  colouring = -1;
  /** Red, green, blue and alpha. An alpha of 0 hides a point, and any other below 255 stands it back. */
  colours = new Uint32Array(0);
  /** No other cloud has had this number. It changes with the alphas. */
  shape = 0;
  #gl;
  #floats;
  #integers;
  #layout;
  #points;
  #alphas;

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
    this.#alphas = gl.createBuffer();
    gl.bindVertexArray(this.#layout);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#points);
    gl.bufferData(gl.ARRAY_BUFFER, points, gl.STATIC_DRAW);
    gl.vertexAttribPointer(0, 4, gl.FLOAT, false, POINT_BYTES, 0);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#alphas);
    gl.vertexAttribPointer(1, 1, gl.FLOAT, false, 0, 0);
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
    cloud.paint(new Uint32Array(data, end));
    return cloud;
  }

  /** @param {Uint32Array<ArrayBuffer>} colours */
  paint(colours) {
    const [gl, before] = [this.#gl, this.colours];
    this.colours = colours;
    if (this.shape && colours.every((colour, row) => colour >>> 24 === before[row] >>> 24)) return;
    this.shape = ++shapes;
    const alphas = new Float32Array(colours.length).map((_, row) => (colours[row] >>> 24) / 255);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#alphas);
    gl.bufferData(gl.ARRAY_BUFFER, alphas, gl.DYNAMIC_DRAW);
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
    this.#gl.deleteBuffer(this.#alphas);
  }
}
