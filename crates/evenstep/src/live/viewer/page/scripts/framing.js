// The box that the scene shows. It glides to hold wherever the particles have lately been.

import { AXES } from "../../../../../../evenstep-report/src/page/scripts/scenery.js";
import { viewBox } from "../../../../../../evenstep-report/src/page/scripts/scenery.js";
import { widthOf } from "../../../../../../evenstep-report/src/page/scripts/scenery.js";

/** @typedef {import("./types.js").Range} Range */

/** In seconds of motion. A swing that is quicker than this leaves the view still. */
const FRAMING_MEMORY = 30;
/** As parts of the width: the room that a side gains when it moves, and the most that it keeps. */
const SPARE_ROOM = 0.08;
const MOST_ROOM = 0.3;
/** In seconds, for a side to go most of its way. */
const GROWING = 0.2;
const SHRINKING = 1.5;
/** More particles than this are measured only every so many seconds. */
const CROWD = 500;
const CROWD_INTERVAL = 0.15;

export class Framing {
  /** @param {import("../../../../../../evenstep-report/src/page/scripts/scenery.js").Setting} scene */
  constructor(scene) {
    this.scene = scene;
    /** The particles' bounds in each second that they moved, the newest last. */
    this.seen = [scene.bounds];
    this.seenAt = 0;
    this.box = this.wanted();
    this.goal = this.box;
  }

  wanted() {
    // The width of a few bodies says little of how far they will go.
    const near = this.scene.radii.length <= 16 ? 20 : 1;
    const bounds = this.seen.reduce(joinedBounds);
    const reach = (near * (widthOf(this.scene.bounds) || Infinity)) / (widthOf(bounds) || 1);
    // As the paths widen they reach no further, or the view would leap to a distant wall.
    return viewBox({ ...this.scene, bounds }, Math.min(near, Math.max(reach, 1 / 4)));
  }

  /** Forgets the past, and fits the box at once. @param {number[][]} positions */
  startAt(positions) {
    const bounds = bulkOf(positions);
    if (!Number.isFinite(widthOf(bounds))) return;
    this.seen = [bounds];
    this.box = this.goal = this.wanted();
  }

  /** @param {number[][]} positions @param {number} wall In seconds. */
  see(positions, wall) {
    // Sorting a crowd is slow, and its bounds change little from one frame to the next.
    if (positions.length > CROWD && wall - this.seenAt < CROWD_INTERVAL) return;
    const bounds = bulkOf(positions);
    const { seen } = this;
    if (!Number.isFinite(widthOf(bounds))) return;
    if (Math.floor(wall) === Math.floor(this.seenAt))
      seen.push(joinedBounds(bounds, seen.pop() ?? bounds));
    else seen.push(bounds);
    if (seen.length > FRAMING_MEMORY) seen.shift();
    this.seenAt = wall;

    const wanted = this.wanted();
    const width = widthOf(wanted);
    if (!Number.isFinite(width)) return;
    this.goal = eachSide(this.goal, (at, axis, end) => {
      const edge = wanted[axis][end];
      const outward = 2 * end - 1;
      const room = (outward * (at - edge)) / width;
      return room >= 0 && room <= MOST_ROOM ? at : edge + outward * SPARE_ROOM * width;
    });
  }

  /** Says whether the box moved. @param {number} elapsed In seconds. */
  glide(elapsed) {
    const { box, goal } = this;
    const close = 1e-3 * widthOf(this.goal);
    if (box.every((range, axis) => range.every((at, end) => at === goal[axis][end]))) return false;
    this.box = eachSide(box, (at, axis, end) => {
      const gap = goal[axis][end] - at;
      const left = gap * Math.exp(-elapsed / (gap * (2 * end - 1) > 0 ? GROWING : SHRINKING));
      return goal[axis][end] - (Math.abs(left) > close ? left : 0);
    });
    return true;
  }
}

/**
 * @param {Range[]} box @param {(at: number, axis: number, end: number) => number} move
 * @returns {Range[]}
 */
function eachSide(box, move) {
  return box.map(([low, high], axis) => [move(low, axis, 0), move(high, axis, 1)]);
}

/** @param {Range[]} a @param {Range[]} b */
function joinedBounds(a, b) {
  return eachSide(a, (at, axis, end) => (end ? Math.max : Math.min)(at, b[axis][end]));
}

/**
 * Bounds without the strays that are further from the bulk than its width, as in a report.
 * @param {number[][]} positions @returns {Range[]}
 */
function bulkOf(positions) {
  const placed = positions.filter(([x, y, z]) => !Number.isNaN(x + y + z));
  const sorted = AXES.map((axis) => new Float64Array(placed.map((at) => at[axis])).sort());
  const outermost = Math.floor(placed.length / 20);
  const last = placed.length - 1;
  /** @type {Range[]} */
  const bulk = sorted.map((all) => [all[outermost], all[last - outermost]]);
  const margin = widthOf(bulk) || Infinity;
  return bulk.map(([low, high], axis) => [
    Math.max(sorted[axis][0], low - margin),
    Math.min(sorted[axis][last], high + margin),
  ]);
}
