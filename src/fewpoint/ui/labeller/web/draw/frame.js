// A picture off the screen, which holds the identity and the depth of the point at each pixel.

import { exactTexture } from "./colour-table.js";

export class Frame {
  #gl;
  #unit;
  #buffer;
  /** @type {WebGLTexture[]} */
  #textures = [];

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {number} unit The texture unit of its identities. Its depths have the next.
   */
  constructor(gl, unit) {
    this.#gl = gl;
    this.#unit = unit;
    this.#buffer = gl.createFramebuffer();
  }

  bind() {
    this.#gl.bindFramebuffer(this.#gl.FRAMEBUFFER, this.#buffer);
  }

  /** Take the size of the canvas. */
  resize() {
    const gl = this.#gl;
    for (const texture of this.#textures) gl.deleteTexture(texture);
    this.bind();
    const targets = [
      [gl.COLOR_ATTACHMENT0, gl.RGBA8],
      [gl.DEPTH_ATTACHMENT, gl.DEPTH_COMPONENT32F],
    ];
    this.#textures = targets.map(([attachment, format], number) => {
      const texture = exactTexture(gl, this.#unit + number);
      gl.texStorage2D(gl.TEXTURE_2D, 1, format, gl.canvas.width, gl.canvas.height);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, texture, 0);
      return texture;
    });
  }

  /**
   * Become a copy of another, to be drawn on.
   * @param {Frame} source
   */
  copy(source) {
    const gl = this.#gl;
    const { width, height } = gl.canvas;
    this.bind();
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, source.#buffer);
    const both = gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT;
    gl.blitFramebuffer(0, 0, width, height, 0, 0, width, height, both, gl.NEAREST);
  }
}
