// One frame of an animation, painted from the back to the front.

import { addGloss, drawLabel, drawRuler, trace, traceCircle } from "./brush.js";
import { Camera } from "./camera.js";
import { cleared, element, ink, seriesInk } from "./dom.js";
import { bytesOf, clamp, extentOf } from "./numbers.js";
import { AXES, cross, dot, minus, polygonsOf } from "./scenery.js";
import { placing } from "./turning.js";

/**
 * @typedef {{ nearness: number, paint: () => void }} Item
 * @typedef {{ positions: number[][], marks: number[][], poses?: number[][] }} Moment
 */

const TOP_LEVEL = 65534;
/** So few bodies leave a trail of their earlier places, which is dots: lines would cut corners. */
const MOST_TRAILED = 16;
const TRAIL_FRAMES = 60;
/** In pixels: the least and the greatest radius of a named body that has none of its own. */
const BODY_SIZES = [2.5, 8];
/** Brightnesses, where 1 is a colour itself. */
const DARKEST = 0.5;
const LIGHTEST = 1.3;
const SHADE_STEP = 0.025;

/** A particle that is far from the rest is at NaN. @param {import("./types.js").Frame} frame */
export function positionsOf({ bounds, levels }) {
  const bytes = bytesOf(levels);
  const count = bytes.byteLength / 6;
  return Array.from({ length: count }, (_, id) =>
    AXES.map((axis) => {
      const part = bytes.getUint16(2 * (axis * count + id), true) / TOP_LEVEL;
      return part > 1 ? NaN : bounds[axis][0] * (1 - part) + bounds[axis][1] * part;
    }),
  );
}

export class Stage {
  /** @param {import("./types.js").AnimationData} data @param {import("./types.js").Range[]} box */
  constructor(data, box) {
    const { radii, bodies, groups, links, faces, isFlat } = data;
    this.canvas = element("canvas", "stage");
    this.canvas.role = "img";
    this.data = data;
    this.camera = new Camera(box, isFlat, data.upAxis);
    /** The obstacles' poses, for which the polygons are. @type {number[][] | undefined} */
    this.poses = undefined;
    this.polygons = polygonsOf(data, box);
    /** By particle, the number of its colour: that of its group, or its own if it has a name. */
    this.colourOf = radii.map((_, id) =>
      Math.max(
        0,
        groups.findIndex(({ end }) => id < end),
      ),
    );
    const isNamed = (/** @type {number} */ id) => bodies.some((body) => body.id === id);
    const taken = new Set(this.colourOf.filter((_, id) => !isNamed(id)));
    /** The numbers of the groups that have particles with no names. */
    this.keyedGroups = [...taken];
    let colour = 0;
    for (const { id } of bodies) {
      while (taken.has(colour)) colour++;
      this.colourOf[id] = colour++;
    }
    this.colours = Math.max(groups.length, colour);
    this.bodySizes = sizesOf(bodies);
    this.pointSize = 1;
    this.onFaces = new Set(faces.flat());
    const hasTrails = radii.length <= MOST_TRAILED && links.length + faces.length === 0;
    /** How many earlier frames `draw` takes. */
    this.trailLength = hasTrails ? TRAIL_FRAMES : 0;
  }

  /** A particle's radius in pixels. @param {number} id */
  sizeOf(id) {
    const radius = this.data.radii[id] * this.camera.scale;
    const named = this.bodySizes.get(id);
    if (radius > 0) return Math.max(radius, named ? BODY_SIZES[0] : 1);
    return named ?? this.pointSize;
  }

  /** Takes the radii and the obstacles that other parameters give. @param {import("./types.js").Scenery} scenery */
  updateScenery({ radii, periods, surfaces, hinges }) {
    Object.assign(this.data, { radii, periods, surfaces, hinges });
    this.reframe(this.camera.box);
  }

  /** Shows another box. @param {import("./types.js").Range[]} box */
  reframe(box) {
    this.camera.box = box;
    this.polygons = polygonsOf(this.data, box, this.poses);
  }

  /** @param {Moment} moment @param {number[][][]} trail Earlier positions, the oldest first. */
  draw({ positions, marks, poses }, trail) {
    if (String(poses) !== String(this.poses)) {
      this.poses = poses;
      this.reframe(this.camera.box);
    }
    const context = cleared(this.canvas);
    const { camera } = this;
    camera.aim(this.canvas.clientWidth, this.canvas.clientHeight - 24);
    this.pointSize = clamp(this.canvas.clientHeight / 8 / Math.sqrt(positions.length), 1.4, 4.5);
    const shades = Array.from({ length: this.colours }, (_, colour) => shadesOf(seriesInk(colour)));
    this.drawScenery(context);
    this.drawTrails(context, trail, shades);
    const pixels = positions.map((position) => camera.project(position));
    const items = [
      ...this.spheres(context),
      ...this.faces(context, positions, pixels, shades),
      ...this.links(context, positions, pixels),
      ...this.particles(context, pixels, marks, shades),
    ];
    const placed = items.filter(({ nearness }) => !Number.isNaN(nearness));
    placed.sort((a, b) => a.nearness - b.nearness).forEach(({ paint }) => paint());
    for (const { id, name } of this.data.bodies)
      drawLabel(context, name, pixels[id], this.sizeOf(id));
    drawRuler(context, camera);
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const inView = pixels.filter(([x, y]) => x >= 0 && x <= width && y >= 0 && y <= height).length;
    context.textAlign = "left";
    context.fillStyle = ink("muted");
    if (inView < pixels.length) context.fillText(`${pixels.length - inView} out of view`, 0, 10);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawScenery(context) {
    const { camera, polygons } = this;
    context.fillStyle = context.strokeStyle = ink("solid");
    for (const [kind, all] of Object.entries(polygons)) {
      for (const { corners, normal } of all) {
        trace(
          context,
          corners.map((corner) => camera.project(corner)),
        );
        // The walls on the viewer's side are left open.
        const isFilled = kind === "facets" || (kind !== "cell" && dot(normal, camera.basis[2]) > 0);
        context.globalAlpha =
          kind === "blocks" ? 0.3 : 0.06 + 0.08 * Math.abs(normal[camera.upAxis]);
        if (isFilled) context.fill();
        context.globalAlpha = camera.isFlat ? 1 : kind === "facets" ? 0.15 : 0.4;
        context.lineWidth = camera.isFlat && ["walls", "facets"].includes(kind) ? 1.5 : 1;
        context.stroke();
      }
    }
    context.globalAlpha = 1;
  }

  /** @param {CanvasRenderingContext2D} context @param {number[][][]} trail @param {string[][]} shades */
  drawTrails(context, trail, shades) {
    for (let age = 1; age <= trail.length; age++) {
      context.globalAlpha = 0.6 * (1 - age / (TRAIL_FRAMES + 1));
      trail[trail.length - age].forEach((position, id) => {
        context.fillStyle = shade(shades[this.colourOf[id]], 1);
        traceCircle(context, this.camera.project(position), 1.5);
        context.fill();
      });
    }
    context.globalAlpha = 1;
  }

  /** @param {CanvasRenderingContext2D} context @returns {Item[]} */
  spheres(context) {
    const solid = ink("solid");
    const { camera } = this;
    return this.data.surfaces
      .filter((surface) => surface.kind === "sphere")
      .map(({ centre, radius, isHollow, obstacle }) => {
        const hinge = this.data.hinges[obstacle];
        const { point, direction, hasTurned } = placing(hinge, this.poses?.[obstacle]);
        const pixel = camera.project(point(centre));
        const size = radius * camera.scale;
        const across = cross(hinge.axis, Math.abs(hinge.axis[0]) < 0.7 ? [1, 0, 0] : [0, 1, 0]);
        const spokes = hasTurned ? [across, cross(hinge.axis, across)] : [];
        const paint = () => {
          traceCircle(context, pixel, size);
          context.fillStyle = context.strokeStyle = solid;
          context.lineWidth = 1;
          if (isHollow) context.stroke();
          else context.fill();
          if (!camera.isFlat && !isHollow) addGloss(context, pixel, size);
          for (const spoke of spokes) {
            const along = direction(spoke).map((at) => at / Math.hypot(...spoke));
            const ends = [-1, 1].map((side) =>
              camera.project(point(centre).map((at, axis) => at + side * radius * along[axis])),
            );
            context.fillStyle = ink("muted");
            for (const end of ends) {
              traceCircle(context, end, 3.5);
              context.fill();
            }
          }
        };
        return { nearness: isHollow ? -Infinity : pixel[2], paint };
      });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number[][]} positions @param {number[][]} pixels @param {string[][]} shades
   * @returns {Item[]}
   */
  faces(context, positions, pixels, shades) {
    const [right, up, toward] = this.camera.basis;
    const light = AXES.map((axis) => 0.75 * toward[axis] + 0.55 * up[axis] - 0.35 * right[axis]);
    return this.data.faces
      .filter((ids) => ids.length > 2 && !this.wrapsAround(ids, positions))
      .map((ids) => {
        const [a, b, c, d = a] = ids.map((id) => positions[id]);
        const normal = cross(minus(c, a), minus(d, b));
        const lit = Math.abs(dot(normal, light)) / Math.hypot(...normal) || 0;
        const paint = () => {
          trace(
            context,
            ids.map((id) => pixels[id]),
          );
          context.fillStyle = shade(shades[this.colourOf[ids[0]]], 0.65 + 0.6 * lit);
          context.strokeStyle = shade(shades[this.colourOf[ids[0]]], 0.4 + 0.5 * lit);
          context.lineWidth = 0.6;
          context.fill();
          context.stroke();
        };
        return { nearness: ids.reduce((sum, id) => sum + pixels[id][2], 0) / ids.length, paint };
      });
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {number[][]} positions @param {number[][]} pixels
   * @returns {Item[]}
   */
  links(context, positions, pixels) {
    const colour = ink("muted");
    return this.data.links
      .filter((ids) => !this.wrapsAround(ids, positions))
      .map((ids) => {
        const paint = () => {
          trace(
            context,
            ids.map((id) => pixels[id]),
          );
          context.strokeStyle = colour;
          context.lineWidth = this.data.links.length > 200 ? 0.6 : 1.3;
          context.stroke();
        };
        // Just behind both its ends.
        return { nearness: Math.min(...ids.map((id) => pixels[id][2])) - 1e-9, paint };
      });
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {number[][]} pixels
   * @param {number[][]} marks @param {string[][]} shades
   * @returns {Item[]}
   */
  particles(context, pixels, marks, shades) {
    const { camera, data } = this;
    return pixels.flatMap((pixel, id) => {
      if (this.onFaces.has(id)) return [];
      const size = this.sizeOf(id);
      const paint = () => {
        const own = shades[this.colourOf[id]];
        traceCircle(context, pixel, size);
        context.fillStyle = shade(
          own,
          camera.isFlat || pixels.length < 100 ? 1 : 0.9 + 0.5 * pixel[2],
        );
        context.fill();
        if (data.radii[id] > 0 && size > 3 && marks[id])
          this.drawMark(context, pixel, size, marks[id]);
        if (data.radii[id] > 0 && size > 3 && !camera.isFlat) addGloss(context, pixel, size);
      };
      return [{ nearness: pixel[2], paint }];
    });
  }

  /**
   * A disc has one spot. A sphere has two, opposite each other, so that one is in view.
   * @param {CanvasRenderingContext2D} context @param {number[]} pixel @param {number} size @param {number[]} mark
   */
  drawMark(context, [x, y], size, mark) {
    const [right, up, toward] = this.camera.basis.map((axis) => dot(axis, mark));
    const reach = this.camera.isFlat ? 0.6 * size : 0.75 * size * (toward < 0 ? -1 : 1);
    traceCircle(context, [x + reach * right, y - reach * up], 0.22 * size);
    context.fillStyle = "#ffffffd0";
    context.fill();
  }

  /** Whether these are on opposite sides of a periodic box. @param {number[]} ids @param {number[][]} positions */
  wrapsAround(ids, positions) {
    return this.data.periods.some(
      (period, axis) =>
        period !== null &&
        ids.some((id) => Math.abs(positions[id][axis] - positions[ids[0]][axis]) > period / 2),
    );
  }
}

/**
 * Their radii in pixels, by id. They go by the logarithm of the mass, so that a sun and its planets all show.
 * @param {import("./types.js").AnimationData["bodies"]} bodies
 */
function sizesOf(bodies) {
  const [small, large] = BODY_SIZES;
  const [least, most] = extentOf([
    bodies.map(({ mass }) => Math.log10(mass)).filter(Number.isFinite),
  ]);
  const part = (/** @type {number} */ mass) =>
    1 - (most - Math.log10(mass)) / Math.max(most - least, 3);
  return new Map(
    bodies.map(({ id, mass }) => [id, small + (large - small) * (clamp(part(mass), 0, 1) || 0)]),
  );
}

/** From dark to light. @param {string} colour As #rrggbb. */
function shadesOf(colour) {
  const channels = [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
  return Array.from({ length: Math.round((LIGHTEST - DARKEST) / SHADE_STEP) + 1 }, (_, step) => {
    const brightness = DARKEST + step * SHADE_STEP;
    return `rgb(${channels.map((channel) => Math.round(channel * brightness)).join(" ")})`;
  });
}

/** @param {string[]} shades @param {number} brightness */
function shade(shades, brightness) {
  return shades[Math.round((clamp(brightness, DARKEST, LIGHTEST) - DARKEST) / SHADE_STEP)];
}
