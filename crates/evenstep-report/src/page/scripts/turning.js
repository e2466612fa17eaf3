// Turns: of obstacles about their hinges, and of the marks that show how particles spin.

import { bytesOf } from "./numbers.js";

const TOP_SPIN_LEVEL = 127;

/** By Rodrigues' formula. @param {number[]} vector @param {number[]} axis Of unit length. @param {number} angle */
export function turned(vector, axis, angle) {
  const along =
    (1 - Math.cos(angle)) * axis.reduce((sum, at, index) => sum + at * vector[index], 0);
  return vector.map((at, index) => {
    const next = (index + 1) % 3;
    const last = (index + 2) % 3;
    const across = axis[next] * vector[last] - axis[last] * vector[next];
    return at * Math.cos(angle) + across * Math.sin(angle) + axis[index] * along;
  });
}

/**
 * What takes an obstacle's own points and directions to where they are in a pose.
 * @param {import("./types.js").Hinge} hinge @param {number[]} [pose] Its offset, and then its angle.
 */
export function placing({ centre, axis }, pose = [0, 0, 0, 0]) {
  const direction = (/** @type {number[]} */ vector) => turned(vector, axis, pose[3]);
  const point = (/** @type {number[]} */ own) =>
    direction(own.map((at, index) => at - centre[index])).map(
      (at, index) => at + centre[index] + pose[index],
    );
  return { point, direction, hasTurned: pose[3] !== 0 };
}

/**
 * The direction of each particle's mark in a frame, from those in the frame before. There are none until something spins.
 * @param {import("./types.js").Frame} frame @param {{ time: number, marks: number[][] }} before @param {boolean} isFlat
 */
export function marksAt({ time, spins }, before, isFlat) {
  if (!spins) return before.marks;
  const bytes = bytesOf(spins.levels);
  return Array.from({ length: bytes.byteLength / 3 }, (_, id) => {
    // It starts along no axis, so that a spin about any shows.
    const mark = before.marks[id] ?? (isFlat ? [0, 1, 0] : [0.48, 0.6, 0.64]);
    const spin = [0, 1, 2].map((axis) => {
      const root = bytes.getInt8(3 * id + axis) / TOP_SPIN_LEVEL;
      return root * Math.abs(root) * spins.fastest;
    });
    const rate = Math.hypot(...spin);
    return rate > 0
      ? turned(
          mark,
          spin.map((at) => at / rate),
          rate * (time - before.time),
        )
      : mark;
  });
}
