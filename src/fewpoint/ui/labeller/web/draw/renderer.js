// Drawing clouds on one canvas, and reading back which point each pixel shows.

import { Program, ROW_BITS } from "./shaders.js";
import { distance, middle } from "./vector.js";

/**
 * @import { Box } from "../types"
 * @import { Camera } from "./camera.js"
 * @import { Cloud } from "./cloud.js"
 * @import { Cut } from "./cut.js"
 * @typedef {{ cloud: Cloud, growth: number, isPin?: boolean }} Layer `growth` multiplies its points' gaps.
 * @typedef {{ pointSize: number, lighting: boolean }} Style
 */

const SMALLEST = 1.5; // in CSS pixels, as are the next two
const LARGEST = 14;
const PIN = 13;
const SHADING = 0.33;

export class Renderer {
  /** @type {Layer[]} */
  #drawn = [];
  #points;
  #light;
  #frame;
  /** @type {WebGLTexture[]} */
  #textures = [];

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const gl = canvas.getContext("webgl2", { antialias: false, depth: false, alpha: false });
    if (!gl)
      throw new Error("This browser has no WebGL2, which draws the scan. Switch it on, or use another.");
    this.gl = gl;
    this.#points = new Program(gl, "points");
    this.#light = new Program(gl, "light");
    this.#frame = gl.createFramebuffer();
    gl.disable(gl.DITHER);
  }

  /**
   * @param {Layer[]} layers
   * @param {Camera} camera
   * @param {Cut} cut
   * @param {Box} box What holds the points, but for strays.
   * @param {Style} style
   */
  draw(layers, camera, cut, box, style) {
    const { gl } = this;
    const ratio = devicePixelRatio;
    const [width, height] = [camera.width, camera.height].map((side) =>
      Math.max(1, Math.round(side * ratio)),
    );
    this.#resize(width, height);
    const reach = distance(camera.target, middle(...box)) + distance(...box) + camera.pixelAt();
    const near = Math.max(camera.distance - reach, camera.flat ? -Infinity : camera.distance / 200);
    /** @param {Program} program */
    const use = (program) => {
      program.use();
      gl.uniform1f(program.at("standOff"), camera.distance);
      gl.uniform1f(program.at("focal"), camera.focal * ratio);
      gl.uniform1f(program.at("near"), near);
      gl.uniform1f(program.at("far"), camera.distance + reach);
      gl.uniform1i(program.at("isFlat"), Number(camera.flat));
    };

    const points = this.#points;
    use(points);
    gl.uniformMatrix3fv(points.at("axes"), false, camera.axes.flat());
    gl.uniform3fv(points.at("target"), camera.target);
    gl.uniform2f(points.at("screen"), width, height);
    gl.uniform4fv(points.at("cut"), cut.planes.flat());
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#frame);
    gl.enable(gl.DEPTH_TEST);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    layers.forEach(({ cloud, growth, isPin = false }, number) => {
      const sizes = isPin ? [PIN, PIN] : [SMALLEST, LARGEST].map((size) => size * style.pointSize);
      gl.uniform2f(points.at("sizes"), Math.max(sizes[0] * ratio, SMALLEST), sizes[1] * ratio);
      gl.uniform1f(points.at("growth"), growth * style.pointSize);
      gl.uniform1i(points.at("layer"), number + 1);
      gl.uniform1i(points.at("isPin"), Number(isPin));
      cloud.draw();
    });
    this.#drawn = layers;

    const light = this.#light;
    use(light);
    gl.uniform1i(light.at("colours"), 0);
    gl.uniform1i(light.at("depths"), 2);
    gl.uniform1f(light.at("strength"), style.lighting ? SHADING : 0);
    gl.uniform1i(light.at("reach"), Math.max(1, Math.round(ratio)));
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.disable(gl.DEPTH_TEST);
    gl.bindVertexArray(null);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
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
    if (this.#drawn.length) {
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.#frame);
      gl.readBuffer(gl.COLOR_ATTACHMENT1);
      gl.readPixels(left, gl.canvas.height - top - height, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    }
    return new Uint32Array(pixels.buffer);
  }

  /** @param {number} identity Not 0. */
  resolve(identity) {
    return { cloud: this.#drawn[(identity >>> ROW_BITS) - 1].cloud, row: identity % 2 ** ROW_BITS };
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  #resize(width, height) {
    const { gl } = this;
    if (this.#textures.length && gl.canvas.width === width && gl.canvas.height === height) return;
    Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    for (const texture of this.#textures) gl.deleteTexture(texture);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#frame);
    const targets = [
      [gl.COLOR_ATTACHMENT0, gl.RGBA8],
      [gl.COLOR_ATTACHMENT1, gl.RGBA8],
      [gl.DEPTH_ATTACHMENT, gl.DEPTH_COMPONENT32F],
    ];
    this.#textures = targets.map(([attachment, format], unit) => {
      const texture = gl.createTexture();
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, texture, 0);
      return texture;
    });
    gl.drawBuffers([gl.COLOR_ATTACHMENT0, gl.COLOR_ATTACHMENT1]);
  }
}
