// Drawing clouds on one canvas, and reading back which point each pixel shows.
//
// A frame of identities is drawn first, and then coloured. So new colours and pins do not draw the points
// again, which takes long with no graphics card.

import { ColourTable } from "./colour-table.js";
import { Frame } from "./frame.js";
import { IDENTITY_BITS, Program } from "./shaders.js";
import { distance, middle } from "./vector.js";

/**
 * @import { Box } from "../types"
 * @import { Camera } from "./camera.js"
 * @import { Cloud } from "./cloud.js"
 * @import { Cut } from "./cut.js"
 * @typedef {{ cloud: Cloud, growth: number, least?: number }} Layer `growth` multiplies its points' gaps,
 *   and `least` is their smallest size in CSS pixels.
 * @typedef {{ pointSize: number, lighting: boolean }} Style
 */

const SMALLEST = 1.5; // in CSS pixels, as are the next three
const LARGEST = 14;
const PIN = 13;
const KEYHOLE = 60;
const SHADING = 0.33;
const UNITS = { colours: 0, identities: 1, depths: 2 };

export class Renderer {
  #points;
  #light;
  #table;
  /** The points alone, and all that they were drawn from. */
  #bare;
  #bareFrom = "";
  #pinned;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const gl = canvas.getContext("webgl2", { antialias: false, depth: false, alpha: false });
    if (!gl)
      throw new Error("This browser has no WebGL2, which draws the scan. Switch it on, or use another.");
    this.gl = gl;
    this.#points = new Program(gl, "points");
    this.#light = new Program(gl, "light");
    this.#table = new ColourTable(gl, UNITS.colours);
    this.#pinned = new Frame(gl, UNITS.identities);
    this.#bare = new Frame(gl, UNITS.depths + 1);
    gl.disable(gl.DITHER);
  }

  /**
   * @param {Layer[]} layers
   * @param {Cloud | null} pins
   * @param {Camera} camera
   * @param {Cut} cut
   * @param {Box} box What holds the points, but for strays.
   * @param {Style} style
   * @returns {boolean} Whether the points had to be drawn.
   */
  draw(layers, pins, camera, cut, box, style) {
    const { gl } = this;
    const [ratio, points, light, table] = [devicePixelRatio, this.#points, this.#light, this.#table];
    const [width, height] = [camera.width, camera.height].map((side) =>
      Math.max(1, Math.round(side * ratio)),
    );
    this.#resize(width, height);
    table.hold([...layers.map(({ cloud }) => cloud), ...(pins ? [pins] : [])]);

    this.#use(points, camera, box);
    gl.uniformMatrix3fv(points.at("axes"), false, camera.axes.flat());
    gl.uniform3fv(points.at("target"), camera.target);
    gl.uniform2f(points.at("screen"), width, height);
    gl.uniform4fv(points.at("cut"), cut.planes.flat());
    gl.uniform4fv(points.at("keyhole"), cut.keyhole ? [...cut.keyhole, KEYHOLE * ratio] : [0, 0, 0, 0]);
    gl.enable(gl.DEPTH_TEST);
    const shapes = layers.map(({ cloud, ...sizes }) => [cloud.shape, table.first(cloud), sizes]);
    const from = JSON.stringify([shapes, camera, cut, box, style.pointSize, ratio]);
    const isNew = from !== this.#bareFrom;
    if (isNew) {
      this.#bareFrom = from;
      this.#bare.bind();
      gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
      const scale = style.pointSize * ratio;
      for (const { cloud, growth, least = 0 } of layers) {
        const smallest = Math.max(SMALLEST, Math.min(least, LARGEST / 2));
        gl.uniform2f(points.at("sizes"), Math.max(smallest * scale, SMALLEST), LARGEST * scale);
        this.#place(cloud, growth * style.pointSize, false);
      }
    }
    this.#pinned.copy(this.#bare);
    gl.uniform2f(points.at("sizes"), PIN * ratio, PIN * ratio);
    if (pins) this.#place(pins, 1, true);

    this.#use(light, camera, box);
    for (const [name, unit] of Object.entries(UNITS)) gl.uniform1i(light.at(name), unit);
    gl.uniform1f(light.at("strength"), style.lighting ? SHADING : 0);
    gl.uniform1i(light.at("reach"), Math.max(1, Math.round(ratio)));
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.disable(gl.DEPTH_TEST);
    gl.bindVertexArray(null);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    return isNew;
  }

  /** Resolves once the graphics card has done all that it was asked to. */
  async finished() {
    const { gl } = this;
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
    while (fence && gl.clientWaitSync(fence, 0, 0) === gl.TIMEOUT_EXPIRED) {
      await new Promise((resume) => setTimeout(resume, 2));
    }
    gl.deleteSync(fence);
  }

  /**
   * The identity at each pixel of a rectangle of the last frame, from its bottom row up, with 0 for none.
   * @param {number} left In the canvas's own pixels, as are the others.
   * @param {number} top
   * @param {number} width
   * @param {number} height
   */
  identities(left, top, width, height) {
    const { gl } = this;
    const pixels = new Uint8Array(4 * width * height);
    if (this.#bareFrom) {
      this.#pinned.bind();
      gl.readPixels(left, gl.canvas.height - top - height, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    }
    return new Uint32Array(pixels.buffer).map((identity) => identity % 2 ** IDENTITY_BITS);
  }

  /** @param {number} identity Not 0. */
  resolve(identity) {
    return this.#table.resolve(identity);
  }

  /**
   * @param {Program} program
   * @param {Camera} camera
   * @param {Box} box
   */
  #use(program, camera, box) {
    const { gl } = this;
    const reach = distance(camera.target, middle(...box)) + distance(...box) + camera.pixelAt();
    const near = Math.max(camera.distance - reach, camera.flat ? -Infinity : camera.distance / 200);
    program.use();
    gl.uniform1f(program.at("standOff"), camera.distance);
    gl.uniform1f(program.at("focal"), camera.focal * devicePixelRatio);
    gl.uniform1f(program.at("near"), near);
    gl.uniform1f(program.at("far"), camera.distance + reach);
    gl.uniform1i(program.at("isFlat"), Number(camera.flat));
  }

  /**
   * @param {Cloud} cloud
   * @param {number} growth
   * @param {boolean} isPin
   */
  #place(cloud, growth, isPin) {
    this.gl.uniform1f(this.#points.at("growth"), growth);
    this.gl.uniform1i(this.#points.at("first"), this.#table.first(cloud));
    this.gl.uniform1i(this.#points.at("isPin"), Number(isPin));
    cloud.draw();
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  #resize(width, height) {
    const { gl } = this;
    if (this.#bareFrom && gl.canvas.width === width && gl.canvas.height === height) return;
    Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    for (const frame of [this.#bare, this.#pinned]) frame.resize();
  }
}
