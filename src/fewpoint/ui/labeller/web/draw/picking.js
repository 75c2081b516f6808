// Which points the user means. It is read from the frame on the screen, so only what is visible can be hit.

/**
 * @import { Vector } from "../types"
 * @import { Renderer } from "./renderer.js"
 * @typedef {{ point: number, node: number | null, position: Vector }} Hit `point` is its index in the scan.
 * @typedef {{ path: [number, number][], radius: number | null }} Shape A brush's stroke, or with no radius a lasso.
 */

const SLACK = 6; // how many CSS pixels of empty background may lie between the cursor and its point

/**
 * The point at a pixel or, if that shows none, the nearest within `slack`.
 * @param {Renderer} renderer
 * @param {number} x
 * @param {number} y
 * @returns {Hit | null}
 */
export function pointAt(renderer, x, y, slack = SLACK) {
  const [column, row, reach] = [x, y, slack].map((length) => Math.floor(length * devicePixelRatio));
  const side = 2 * reach + 1;
  let [best, least] = [0, reach + 0.5];
  renderer.identities(column - reach, row - reach, side, side).forEach((identity, at) => {
    const away = Math.hypot((at % side) - reach, Math.floor(at / side) - reach);
    if (identity && away < least) [best, least] = [identity, away];
  });
  if (!best) return null;
  const { cloud, row: own } = renderer.resolve(best);
  return { point: cloud.index(own), node: cloud.node, position: cloud.position(own) };
}

/**
 * The index in the scan of each point that shows within a shape.
 * @param {Renderer} renderer
 * @param {Shape} shape
 */
export function pointsIn(renderer, shape) {
  const { width, height } = renderer.gl.canvas;
  const mask = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true })
  );
  mask.setTransform(devicePixelRatio, 0, 0, -devicePixelRatio, 0, height); // bottom row first, as WebGL reads
  fillShape(mask, shape);
  const { data } = mask.getImageData(0, 0, width, height);
  const inside = renderer.identities(0, 0, width, height).filter((id, at) => id && data[4 * at + 3] > 127);
  return [...new Set(inside)].map((identity) => {
    const { cloud, row } = renderer.resolve(identity);
    return cloud.index(row);
  });
}

/**
 * @param {CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D} pen
 * @param {Shape} shape
 */
export function fillShape(pen, { path, radius }) {
  pen.beginPath();
  for (const [x, y] of path) pen.lineTo(x, y);
  if (radius === null) {
    pen.fill();
    return;
  }
  pen.lineTo(path[path.length - 1][0] + 0.01, path[path.length - 1][1]); // so that a dab has a length
  Object.assign(pen, { lineWidth: 2 * radius, lineCap: "round", lineJoin: "round" });
  pen.stroke();
}
