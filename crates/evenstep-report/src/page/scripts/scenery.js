// The box that an animation shows, and the obstacles in it as polygons.

import { placing } from "./turning.js";

/**
 * @typedef {import("./types.js").Range} Range
 * @typedef {import("./types.js").Plane} Plane
 * @typedef {import("./types.js").AnimationData} AnimationData
 * @typedef {Pick<AnimationData, "bounds" | "radii" | "periods" | "surfaces" | "hinges" | "frames">} Setting
 * @typedef {{ corners: number[][], normal: number[] }} Polygon
 */

export const AXES = [0, 1, 2];

/** @param {number[]} a @param {number[]} b */
export function dot(a, b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/** @param {number[]} a @param {number[]} b */
export function cross(a, b) {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

/** @param {number[]} a @param {number[]} b */
export function minus(a, b) {
  return a.map((at, axis) => at - b[axis]);
}

/** @param {Range[]} box */
export function widthOf(box) {
  return Math.max(...box.map(([low, high]) => high - low));
}

/**
 * Holds the particles' paths and the obstacles near them.
 * @param {Setting} data
 * @param {number} [near] How far that is, in widths of the paths.
 * @returns {Range[]}
 */
export function viewBox({ bounds, radii, periods, surfaces, hinges, frames }, near = 1 / 4) {
  const first = frames[0]?.poses;
  const width = widthOf(bounds) || 4 * Math.max(...radii) || 1;
  const margin = Math.max(...radii) + 0.04 * width;
  return AXES.map((axis) => {
    const period = periods[axis];
    if (period !== null) return [0, period];
    let low = bounds[axis][0] - margin;
    let high = bounds[axis][1] + margin;
    const reach = (/** @type {number} */ at) => {
      if (at > bounds[axis][0] - near * width && at < low) low = at;
      if (at < bounds[axis][1] + near * width && at > high) high = at;
    };
    for (const surface of surfaces) {
      const { point, direction } = placing(hinges[surface.obstacle], first?.[surface.obstacle]);
      if (surface.kind === "sphere") {
        const sides = [-1, 1].map((side) => point(surface.centre)[axis] + side * surface.radius);
        // A drum is shown whole, unless it dwarfs what is in it.
        if (surface.isHollow && surface.radius < width)
          [low, high] = [Math.min(low, sides[0]), Math.max(high, sides[1])];
        sides.forEach(reach);
      } else if (surface.kind === "block")
        [surface.low, surface.high].forEach((corner) => reach(point(corner)[axis]));
      else if (surface.kind === "facet")
        surface.corners.forEach((corner) => reach(point(corner)[axis]));
      else if (Math.abs(direction(surface.normal)[axis]) === 1) reach(point(surface.point)[axis]);
    }
    return [low, high];
  });
}

/**
 * The planes and the faces of blocks and meshes, cut to the box; and any periodic box.
 * @param {AnimationData} data @param {Range[]} box @param {number[][]} [poses]
 */
export function polygonsOf({ surfaces, hinges, periods }, box, poses) {
  const placings = hinges.map((hinge, obstacle) => placing(hinge, poses?.[obstacle]));
  /** @param {Plane} plane @param {number} obstacle @returns {Plane} */
  const placed = ({ kind, point, normal }, obstacle) => ({
    kind,
    point: placings[obstacle].point(point),
    normal: placings[obstacle].direction(normal),
  });
  const slack = 1e-6 * widthOf(box);
  const sides = sidesOf(box);
  const planes = surfaces.flatMap((surface) =>
    surface.kind === "plane" ? [placed(surface, surface.obstacle)] : [],
  );
  /** @param {Plane[]} faces @param {Plane[]} limits @returns {Polygon[]} */
  const cut = (faces, limits) =>
    faces
      .map((face) => ({
        corners: [...limits, ...sides].reduce(
          (corners, limit) => inFront(corners, limit, slack),
          squareOn(face, box),
        ),
        normal: face.normal,
      }))
      .filter(({ corners }) => corners.length > 2);
  const blocks = surfaces.flatMap((surface) => {
    if (surface.kind !== "block") return [];
    const own = sidesOf(AXES.map((axis) => [surface.low[axis], surface.high[axis]]));
    const faces = own.map((face) => placed(face, surface.obstacle));
    return cut(faces, faces);
  });
  const facets = surfaces.flatMap((surface) => {
    if (surface.kind !== "facet") return [];
    const [a, b, c] = surface.corners.map(placings[surface.obstacle].point);
    const corners = sides.reduce((kept, side) => inFront(kept, side, slack), [a, b, c]);
    const area = cross(minus(b, a), minus(c, a));
    return corners.length > 1
      ? [{ corners, normal: area.map((at) => at / (Math.hypot(...area) || 1)) }]
      : [];
  });
  const cell = cut(
    sides.filter(({ normal }) => AXES.some((axis) => normal[axis] !== 0 && periods[axis] !== null)),
    [],
  );
  return { walls: cut(planes, planes), blocks, facets, cell };
}

/** Facing inward. @param {Range[]} box @returns {Plane[]} */
function sidesOf(box) {
  return AXES.flatMap((axis) =>
    [0, 1].map((end) => ({
      kind: /** @type {const} */ ("plane"),
      point: box.map((range) => range[end]),
      normal: AXES.map((other) => (other === axis ? 1 - 2 * end : 0)),
    })),
  );
}

/** One that covers all of the plane that is in the box. @param {Plane} plane @param {Range[]} box */
function squareOn({ point, normal }, box) {
  const middle = box.map(([low, high]) => low / 2 + high / 2);
  const height = dot(minus(middle, point), normal);
  const size = 2 * widthOf(box);
  const u = cross(normal, Math.abs(normal[0]) < 0.7 ? [1, 0, 0] : [0, 1, 0]);
  const v = cross(normal, u);
  return [
    [1, 1],
    [-1, 1],
    [-1, -1],
    [1, -1],
  ].map(([a, b]) =>
    AXES.map((axis) => middle[axis] - height * normal[axis] + size * (a * u[axis] + b * v[axis])),
  );
}

/**
 * The part of a convex polygon that is not behind a plane.
 * @param {number[][]} corners @param {Plane} plane @param {number} slack
 */
function inFront(corners, { point, normal }, slack) {
  const heights = corners.map((corner) => dot(minus(corner, point), normal) + slack);
  return corners.flatMap((corner, index) => {
    const next = (index + 1) % corners.length;
    const kept = heights[index] >= 0 ? [corner] : [];
    if (heights[index] >= 0 === heights[next] >= 0) return kept;
    const part = heights[index] / (heights[index] - heights[next]);
    return [...kept, corner.map((at, axis) => at + part * (corners[next][axis] - at))];
  });
}
