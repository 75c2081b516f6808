// Points are drawn as their identity and depth. A second pass colours them, and lights them by their depths.

/** The two bits above an identity say which part of a pin the pixel is: none, its middle, ring or rim. */
export const IDENTITY_BITS = 30;

const HEAD = `#version 300 es
precision highp float;
precision highp int;
uniform float standOff, focal, near, far;
uniform bool isFlat;
`;

// Depths take the nearer half of their range, and the farther for points that stand back from the others.
const PLACE_POINT = `
layout(location = 0) in vec4 point; // its gap is the last
layout(location = 1) in float alpha;
uniform mat3 axes;
uniform vec3 target;
uniform vec2 screen, sizes;
uniform vec4 cut[4];
uniform vec4 keyhole; // a point, and the radius in pixels within which nothing may cover it
uniform float growth;
uniform int first;
uniform bool isPin;
flat out vec4 identity;

bool coversKeyhole(vec2 pixel, float depth, float size) {
  vec3 aim = (keyhole.xyz - target) * axes;
  float scale = focal / (isFlat ? standOff : standOff - aim.z);
  float ahead = (standOff - aim.z - depth - 2.0 * point.w) * scale;
  return ahead > 0.0 && distance(pixel, aim.xy * scale) < min(keyhole.w, size + 0.3 * ahead);
}

void main() {
  vec3 seen = (point.xyz - target) * axes;
  float depth = standOff - seen.z;
  float w = isFlat ? standOff : depth;
  gl_PointSize = clamp(point.w * growth * focal / w, sizes.x, sizes.y);
  bool hidden = alpha == 0.0 || (!isFlat && depth < near);
  for (int i = 0; i < 4; i++) hidden = hidden || dot(cut[i], vec4(point.xyz, 1.0)) < 0.0;
  if (keyhole.w > 0.0) hidden = hidden || coversKeyhole(seen.xy * focal / w, depth, gl_PointSize);

  if (isPin) depth -= 2.0 * point.w + gl_PointSize * w / focal; // clear of the surface that it is on
  float z = clamp((depth - near) / (far - near), 0.0001, 0.9999) - floor(alpha);
  gl_Position = hidden ? vec4(2.0, 2.0, 2.0, 1.0) : vec4(2.0 * focal * seen.xy / screen, z * w, w);

  uint id = uint(first + gl_VertexID);
  identity = vec4(uvec4(id, id >> 8, id >> 16, id >> 24) & 255u) / 255.0;
}`;

const FILL_POINT = `
uniform bool isPin;
flat in vec4 identity;
out vec4 id;

void main() {
  float radius = 2.0 * length(gl_PointCoord - 0.5);
  if (radius > 1.0) discard;
  float part = !isPin ? 0.0 : radius > 0.84 ? 3.0 : radius > 0.58 ? 2.0 : 1.0;
  id = identity + vec4(0.0, 0.0, 0.0, part * float(1 << ${IDENTITY_BITS - 24}) / 255.0);
}`;

const COVER_SCREEN = `
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}`;

// Eye-dome lighting (Boucheny, 2009): a pixel is darkened by how far its neighbours stand in front of it.
const LIGHT = `
uniform highp sampler2D colours, identities, depths;
uniform float strength;
uniform int reach;
out vec4 colour;
const vec3 BACKGROUND = vec3(0.075, 0.086, 0.106);

void main() {
  ivec2 here = ivec2(gl_FragCoord.xy), last = textureSize(depths, 0) - 1;
  ivec2 low = max(here - reach, 0), high = min(here + reach, last);
  float own = texelFetch(depths, here, 0).r;
  vec4 others = vec4(
    texelFetch(depths, ivec2(low.x, here.y), 0).r,
    texelFetch(depths, ivec2(high.x, here.y), 0).r,
    texelFetch(depths, ivec2(here.x, low.y), 0).r,
    texelFetch(depths, ivec2(here.x, high.y), 0).r
  );
  float pixel = (isFlat ? standOff : mix(near, far, fract(2.0 * own))) / focal;
  vec4 steps = 1.0 + max(own - others, 0.0) * (far - near) / (2.0 * pixel * float(reach));
  float light = 0.3 + 0.7 * pow(steps.x * steps.y * steps.z * steps.w, -strength);

  if (own == 1.0) { // a pinhole between two points takes the colour of the one that a click would pick
    light = 0.9;
    if (min(max(others.x, others.y), max(others.z, others.w)) < 1.0)
      here = others.z < 1.0 ? ivec2(here.x, low.y) : ivec2(low.x, here.y);
  }
  uvec4 bytes = uvec4(255.0 * texelFetch(identities, here, 0) + 0.5);
  uint whole = bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24;
  uint part = whole >> ${IDENTITY_BITS}, width = uint(textureSize(colours, 0).x);
  uint id = whole - (part << ${IDENTITY_BITS});
  vec3 base = texelFetch(colours, ivec2(id % width, id / width), 0).rgb;
  vec3 pin = part == 1u ? base : vec3(part == 2u ? 1.0 : 0.05);
  colour = vec4(id == 0u ? BACKGROUND : part == 0u ? light * base : pin, 1.0);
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
