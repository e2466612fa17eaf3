// One moment of a model's drawing: its lines, circles, boxes, springs and arrows.

import { addGloss, drawLabel, drawRuler, trace, traceCircle } from "./brush.js";
import { Camera } from "./camera.js";
import { cleared, element, ink, seriesInk } from "./dom.js";
import { AXES, minus } from "./scenery.js";
import { turned } from "./turning.js";

/**
 * @typedef {import("./types.js").Shape} Shape
 * @typedef {import("./types.js").DrawingData} DrawingData
 * @typedef {{ time: number, numbers: ArrayLike<number> }} Still
 */

/** In pixels. */
const DOT_RADIUS = 5;
const COIL_WIDTH = 10;
const ARROW_HEAD = 10;
const COILS = 8;
/** A trail fades in so many steps. */
const TRAIL_SHADES = 8;
/** Each is four of a box's corners, whose numbers have a bit for each axis. The first faces up the z axis. */
const BOX_FACES = [
  [4, 5, 7, 6],
  [0, 1, 3, 2],
  [0, 1, 5, 4],
  [2, 3, 7, 6],
  [0, 2, 6, 4],
  [1, 3, 7, 5],
];

/** So many of a shape's numbers, from its own `start`. @param {Shape} shape @param {Still} still @param {number} start @param {number} length */
function numbersOf({ first }, { numbers }, start, length) {
  return Array.from({ length }, (_, index) => numbers[first + start + index]);
}

/** @param {Shape} shape @param {Still} still */
function pointsOf(shape, still) {
  return Array.from({ length: shape.points }, (_, point) => numbersOf(shape, still, 3 * point, 3));
}

/** @param {Shape} box @param {Still} still */
function cornersOf(box, still) {
  const centre = numbersOf(box, still, 0, 3);
  const sides = numbersOf(box, still, 3, 3);
  const [angle, cosine, ...sines] = numbersOf(box, still, 6, 5);
  const sine = Math.hypot(...sines);
  const axis = sines.map((part) => part / (sine || 1));
  return Array.from({ length: 8 }, (_, corner) => {
    const own = AXES.map((along) => (((corner >> along) & 1) - 0.5) * sides[along]);
    const placed = turned(turned(own, [0, 0, 1], angle), axis, 2 * Math.atan2(sine, cosine));
    return placed.map((at, along) => at + centre[along]);
  });
}

/** The points that a view must hold, to show all of a drawing. @param {DrawingData} drawing @param {Still} still */
export function outermostPoints({ shapes, isFlat }, still) {
  const all = shapes.flatMap((shape) => {
    if (shape.kind === "box") return cornersOf(shape, still);
    if (shape.kind !== "circle") return pointsOf(shape, still);
    const [x, y, z, radius] = numbersOf(shape, still, 0, 4);
    return [-radius, radius].map((side) => [x + side, y + side, isFlat ? 0 : z + side]);
  });
  return all.filter((point) => point.every(Number.isFinite));
}

/** A scene with no particles or obstacles, which only has these bounds. @param {import("./types.js").Range[]} bounds */
export function bareScene(bounds) {
  return { bounds, radii: [0], periods: [null, null, null], surfaces: [], hinges: [], frames: [] };
}

export class Sketch {
  /** @param {DrawingData} drawing @param {import("./types.js").Range[]} box */
  constructor(drawing, box) {
    this.drawing = drawing;
    this.canvas = element("canvas", "stage");
    this.canvas.role = "img";
    this.camera = new Camera(box, drawing.isFlat, 2);
  }

  /** @param {Still} still @param {Still[]} earlier The oldest first. */
  draw(still, earlier) {
    const { camera, canvas, drawing } = this;
    const context = cleared(canvas);
    camera.aim(canvas.clientWidth, canvas.clientHeight - 24);
    context.lineCap = "round";
    for (const shape of drawing.shapes) this.drawTrail(context, shape, still, earlier);

    // In the plane all are equally near, and so keep their order.
    const placed = drawing.shapes.map((shape) => {
      const pixels = pointsOf(shape, still).map((point) => camera.project(point));
      return {
        shape,
        pixels,
        nearness: pixels.reduce((sum, pixel) => sum + pixel[2], 0) / pixels.length,
      };
    });
    const finite = placed.filter(({ pixels }) => pixels.flat().every(Number.isFinite));
    for (const { shape, pixels } of finite.sort((a, b) => a.nearness - b.nearness)) {
      context.fillStyle = context.strokeStyle = inkOf(shape);
      context.lineWidth = 2.5;
      this.drawShape(context, shape, still, pixels);
    }
    for (const { shape, pixels } of finite.filter(({ shape }) => shape.label)) {
      const clearance = shape.kind === "circle" ? this.radiusOf(shape, still) : 2;
      drawLabel(context, shape.label, pixels[pixels.length - 1], clearance);
    }
    drawRuler(context, camera);
  }

  /** In pixels. @param {Shape} circle @param {Still} still */
  radiusOf(circle, still) {
    const [radius] = numbersOf(circle, still, 3, 1);
    return radius ? Math.max(Math.abs(radius) * this.camera.scale, 1.5) : DOT_RADIUS;
  }

  /** @param {CanvasRenderingContext2D} context @param {Shape} shape @param {Still} still @param {number[][]} pixels */
  drawShape(context, shape, still, pixels) {
    if (shape.kind === "line") strokeThrough(context, pixels);
    else if (shape.kind === "spring") drawSpring(context, pixels);
    else if (shape.kind === "arrow") drawArrow(context, pixels);
    else if (shape.kind === "box") this.drawBox(context, cornersOf(shape, still));
    else {
      const radius = this.radiusOf(shape, still);
      traceCircle(context, pixels[0], radius);
      context.fill();
      if (!this.drawing.isFlat) addGloss(context, pixels[0], radius);
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {number[][]} corners */
  drawBox(context, corners) {
    const pixels = corners.map((corner) => this.camera.project(corner));
    const faces = BOX_FACES.map((face) => face.map((corner) => pixels[corner]));
    const nearness = (/** @type {number[][]} */ face) => face[0][2] + face[2][2];
    const shown = this.drawing.isFlat
      ? [faces[0]]
      : faces.sort((a, b) => nearness(a) - nearness(b));
    context.strokeStyle = "#00000060";
    context.lineWidth = 1;
    for (const face of shown) {
      trace(context, face);
      context.fill();
      context.stroke();
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {Shape} shape @param {Still} still @param {Still[]} earlier */
  drawTrail(context, shape, still, earlier) {
    if (!shape.trail) return;
    const recent = [...earlier.filter(({ time }) => time >= still.time - shape.trail), still];
    const pixels = recent.map((then) =>
      this.camera.project(numbersOf(shape, then, 3 * shape.points - 3, 3)),
    );
    const stride = Math.ceil(pixels.length / TRAIL_SHADES);
    context.strokeStyle = inkOf(shape);
    context.lineWidth = 1.2;
    for (let start = 0; start < pixels.length; start += stride) {
      context.globalAlpha = 0.1 + 0.6 * Math.min((start + stride) / pixels.length, 1);
      strokeThrough(context, pixels.slice(start, start + stride + 1));
    }
    context.globalAlpha = 1;
  }
}

/** @param {Shape} shape */
function inkOf({ colour }) {
  return colour === null ? ink("solid") : seriesInk(colour);
}

/** @param {CanvasRenderingContext2D} context @param {number[][]} pixels */
function strokeThrough(context, pixels) {
  context.beginPath();
  pixels.forEach(([x, y]) => context.lineTo(x, y));
  context.stroke();
}

/** A segment's length in pixels, and the pixel that is so far along it and so far beside it. @param {number[][]} ends */
function frameAlong([from, to]) {
  const [dx, dy] = minus(to, from);
  const length = Math.hypot(dx, dy);
  const cosine = dx / length || 0;
  const sine = dy / length || 0;
  /** @param {number} along @param {number} beside */
  const at = (along, beside) => [
    from[0] + along * cosine - beside * sine,
    from[1] + along * sine + beside * cosine,
  ];
  return { length, at };
}

/** @param {CanvasRenderingContext2D} context @param {number[][]} ends */
function drawSpring(context, ends) {
  const { length, at } = frameAlong(ends);
  const lead = 0.1 * length;
  const turns = Array.from({ length: 2 * COILS }, (_, turn) =>
    at(
      lead + ((turn + 0.5) / (2 * COILS)) * (length - 2 * lead),
      turn % 2 ? COIL_WIDTH : -COIL_WIDTH,
    ),
  );
  context.lineWidth = 1.8;
  strokeThrough(context, [ends[0], at(lead, 0), ...turns, at(length - lead, 0), ends[1]]);
}

/** @param {CanvasRenderingContext2D} context @param {number[][]} ends */
function drawArrow(context, ends) {
  const { length, at } = frameAlong(ends);
  const head = Math.min(ARROW_HEAD, length);
  if (length > head) strokeThrough(context, [ends[0], at(length - head, 0)]);
  trace(context, [ends[1], at(length - head, head / 2), at(length - head, -head / 2)]);
  context.fill();
}
