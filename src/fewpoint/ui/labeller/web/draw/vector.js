/** @import { Box, Vector } from "../types" */

/**
 * a + factor × b
 * @param {Vector} a
 * @param {Vector} b
 * @param {number} [factor]
 * @returns {Vector}
 */
export function add(a, b, factor = 1) {
  return [a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]];
}

/**
 * @param {Vector} a
 * @param {Vector} b
 */
export function subtract(a, b) {
  return add(a, b, -1);
}

/**
 * @param {Vector} a
 * @param {number} factor
 */
export function scale(a, factor) {
  return add([0, 0, 0], a, factor);
}

/**
 * @param {Vector} a
 * @param {Vector} b
 */
export function dot(a, b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/**
 * @param {Vector} a
 * @param {Vector} b
 */
export function middle(a, b) {
  return scale(add(a, b), 0.5);
}

/**
 * @param {Vector} a
 * @param {Vector} b
 */
export function distance(a, b) {
  return Math.hypot(...subtract(a, b));
}

/**
 * @param {Box} box
 * @returns {Vector[]}
 */
export function corners(box) {
  return [0, 1, 2, 3, 4, 5, 6, 7].map((bits) => [
    box[bits & 1][0],
    box[(bits >> 1) & 1][1],
    box[bits >> 2][2],
  ]);
}
