// Points are drawn with their colour, depth and identity. A second pass lights them by their depths alone.

/** An identity is a layer's number, from 1, above this many bits of row. */
export const ROW_BITS = 20;

const HEAD = `#version 300 es
precision highp float;
precision highp int;
uniform float standOff, focal, near, far;
uniform bool isFlat;
`;

const PLACE_POINT = `
layout(location = 0) in vec4 point; // its gap is the last
layout(location = 1) in vec4 colour;
uniform mat3 axes;
uniform vec3 target;
uniform vec2 screen, sizes;
uniform vec4 cut[4];
uniform float growth;
uniform int layer;
uniform bool isPin;
flat out vec4 tint, identity;

void main() {
  vec3 seen = (point.xyz - target) * axes;
  float depth = standOff - seen.z;
  float w = isFlat ? standOff : depth;
  bool hidden = colour.a == 0.0 || (!isFlat && depth < near);
  for (int i = 0; i < 4; i++) hidden = hidden || dot(cut[i], vec4(point.xyz, 1.0)) < 0.0;

  gl_PointSize = clamp(point.w * growth * focal / w, sizes.x, sizes.y);
  if (isPin) depth -= 2.0 * point.w + gl_PointSize * w / focal; // clear of the surface that it is on
  float z = clamp(2.0 * (depth - near) / (far - near) - 1.0, -0.9999, 0.9999);
  gl_Position = hidden ? vec4(2.0, 2.0, 2.0, 1.0) : vec4(2.0 * focal * seen.xy / screen, z * w, w);

  uint id = uint(layer) << ${ROW_BITS} | uint(gl_VertexID);
  identity = vec4(uvec4(id, id >> 8, id >> 16, id >> 24) & 255u) / 255.0;
  tint = colour;
}`;

const FILL_POINT = `
uniform bool isPin;
flat in vec4 tint, identity;
layout(location = 0) out vec4 colour;
layout(location = 1) out vec4 id;

void main() {
  float radius = 2.0 * length(gl_PointCoord - 0.5);
  if (radius > 1.0) discard;
  vec3 pin = radius > 0.84 ? vec3(0.05) : radius > 0.58 ? vec3(1.0) : tint.rgb;
  colour = isPin ? vec4(pin, 0.0) : tint; // the alpha says how much light acts on it
  id = identity;
}`;

const COVER_SCREEN = `
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}`;

// Eye-dome lighting (Boucheny, 2009): a pixel is darkened by how far its neighbours stand in front of it.
const LIGHT = `
uniform highp sampler2D colours, depths;
uniform float strength;
uniform int reach;
out vec4 colour;
const vec3 BACKGROUND = vec3(0.075, 0.086, 0.106);
const ivec2 WAYS[4] = ivec2[4](ivec2(1, 0), ivec2(-1, 0), ivec2(0, 1), ivec2(0, -1));

void main() {
  ivec2 here = ivec2(gl_FragCoord.xy), last = textureSize(depths, 0) - 1;
  float own = texelFetch(depths, here, 0).r;
  ivec2 around[4];
  float others[4];
  for (int i = 0; i < 4; i++) {
    around[i] = clamp(here + reach * WAYS[i], ivec2(0), last);
    others[i] = texelFetch(depths, around[i], 0).r;
  }
  if (own == 1.0) { // a pinhole between two points takes the colour of one
    int side = max(others[0], others[1]) < 1.0 ? 0 : max(others[2], others[3]) < 1.0 ? 2 : -1;
    colour = vec4(side < 0 ? BACKGROUND : 0.9 * texelFetch(colours, around[side], 0).rgb, 1.0);
    return;
  }
  float pixel = (isFlat ? standOff : mix(near, far, own)) / focal;
  float shade = 0.0;
  for (int i = 0; i < 4; i++) {
    shade += log(1.0 + max(own - others[i], 0.0) * (far - near) / (4.0 * pixel * float(reach)));
  }
  vec4 base = texelFetch(colours, here, 0);
  colour = vec4(base.rgb * mix(1.0, 0.3 + 0.7 * exp(-strength * shade), base.a), 1.0);
}`;

export class Program {
  #gl;
  #program;
  /** @type {Map<string, WebGLUniformLocation | null>} */
  #places = new Map();

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {"points" | "light"} kind
   */
  constructor(gl, kind) {
    this.#gl = gl;
    this.#program = gl.createProgram();
    const sources = kind === "points" ? [PLACE_POINT, FILL_POINT] : [COVER_SCREEN, LIGHT];
    [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].forEach((stage, number) => {
      const shader = /** @type {WebGLShader} */ (gl.createShader(stage));
      gl.shaderSource(shader, HEAD + sources[number]);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    });
    gl.linkProgram(this.#program);
    if (!gl.getProgramParameter(this.#program, gl.LINK_STATUS)) {
      throw new Error(`This browser cannot draw the scan: ${gl.getProgramInfoLog(this.#program)}`);
    }
  }

  use() {
    this.#gl.useProgram(this.#program);
  }

  /**
   * The place of a uniform.
   * @param {string} name
   */
  at(name) {
    if (!this.#places.has(name)) this.#places.set(name, this.#gl.getUniformLocation(this.#program, name));
    return this.#places.get(name) ?? null;
  }
}
