// A series' points, and the line that shows them.

import { ink, seriesInk } from "./dom.js";
import { clamp, doublesOf } from "./numbers.js";

/** @typedef {{ x: (value: number) => number, y: (value: number) => number }} Placing */

const COLOURS = 8;
/** For each round of the colours. */
const DASHES = [[], [7, 3], [2, 2.5], [8, 3, 2, 3]];
/** More would run together. */
const MOST_MARKERS = 400;
/** In pixels. A canvas misdraws lines to points much further out. */
const FAR = 2e4;
/** In pixels. A line this long crosses itself often, and is clearer when thin. */
const CROWDED_LENGTH = 1e4;

export class Series {
  /** @param {import("./types.js").SeriesData} data @param {boolean} isAlone In its chart. */
  constructor(data, isAlone) {
    const numbers = doublesOf(data.points);
    const column = (/** @type {number} */ side) => numbers.filter((_, index) => index % 2 === side);
    this.name = data.name;
    this.style = data.style;
    this.colour = data.colour;
    this.xs = column(0);
    this.ys = column(1);
    const round = isAlone ? 0 : Math.floor(data.colour / COLOURS) % DASHES.length;
    this.dashes = data.style === "reference" ? [5, 4] : DASHES[round];
  }

  ink() {
    return this.style === "reference" ? ink("ink") : seriesInk(this.colour);
  }

  /** @param {CanvasRenderingContext2D} context @param {Placing} place @param {boolean} isOverTime */
  draw(context, place, isOverTime) {
    const hasMarkers = this.style === "dots" && this.xs.length <= MOST_MARKERS;
    let line = "";
    let markers = "";
    let length = 0;
    for (const run of this.runs(place)) {
      if (hasMarkers || run.length === 1 || this.style === "points")
        markers += run.map((pixel) => disc(pixel, hasMarkers ? 3.2 : 1.6)).join("");
      if (this.style === "points") continue;
      const kept = isOverTime ? byColumn(run) : spacedOut(run);
      line += `M${kept.map(pixelText).join(" ")}`;
      for (let index = 1; index < kept.length; index++)
        length += Math.hypot(
          kept[index][0] - kept[index - 1][0],
          kept[index][1] - kept[index - 1][1],
        );
    }
    if (this.style === "filled") {
      context.fillStyle = `${this.ink()}55`;
      context.fill(outline(line));
    }
    this.paint(context, line, markers, length > CROWDED_LENGTH * (isOverTime ? 4 : 1) ? 1 : 1.5);
  }

  /** For a legend. @param {CanvasRenderingContext2D} context */
  drawSample(context) {
    const markers = this.style === "dots" || this.style === "points" ? disc([13, 6], 3.2) : "";
    this.paint(context, this.style === "points" ? "" : "M0 6h26", markers, 2);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {string} line @param {string} markers @param {number} width
   */
  paint(context, line, markers, width) {
    context.strokeStyle = context.fillStyle = this.ink();
    context.lineWidth = this.style === "reference" ? 1.1 : width;
    context.setLineDash(this.dashes);
    context.stroke(outline(line));
    context.setLineDash([]);
    context.fill(outline(markers));
  }

  /** Its unbroken runs, in pixels. @param {Placing} place */
  runs(place) {
    const runs = /** @type {number[][][]} */ ([[]]);
    for (let row = 0; row < this.xs.length; row++) {
      if (Number.isNaN(this.xs[row])) runs.push([]);
      else runs[runs.length - 1].push([place.x(this.xs[row]), place.y(this.ys[row])]);
    }
    return runs.filter((run) => run.length > 0).map(drawnIn);
  }
}

/** To a hundredth, which is finer than any screen. @param {number[]} pixel */
function pixelText([x, y]) {
  return `${Math.round(100 * x) / 100},${Math.round(100 * y) / 100}`;
}

/** As a part of an SVG path. @param {number[]} centre @param {number} radius */
export function disc([x, y], radius) {
  const half = (/** @type {number} */ side) => `a${radius} ${radius} 0 1 0 ${2 * side * radius} 0`;
  return `M${pixelText([x - radius, y])}${half(1)}${half(-1)}`;
}

/** A path that keeps its SVG text, so that a chart can be saved as SVG. @param {string} text */
export function outline(text) {
  return Object.assign(new Path2D(text), { text });
}

/**
 * Brings far points nearer along their lines, which keeps the slopes that a close view shows.
 * @param {number[][]} run
 */
function drawnIn(run) {
  const isFar = (/** @type {number[]} */ [x, y]) => Math.abs(x) > FAR || Math.abs(y) > FAR;
  if (!run.some(isFar)) return run;
  return run.flatMap((point, index) => {
    if (!isFar(point)) return [point];
    const toward = (/** @type {number[]} */ from = point) => {
      const axis = Math.abs(point[0]) > FAR ? 0 : 1;
      const part = (clamp(point[axis], -FAR, FAR) - from[axis]) / (point[axis] - from[axis]);
      const near = point.map((at, which) => from[which] + (at - from[which]) * part);
      const isOnLine = part > 0 && part <= 1 && near.every(Number.isFinite);
      return (isOnLine ? near : point).map((at) => clamp(at, -FAR, FAR));
    };
    return [toward(run[index - 1]), toward(run[index + 1])];
  });
}

/**
 * The first, highest, lowest and last point in each half pixel: the same picture, drawn sooner.
 * @param {number[][]} run
 */
function byColumn(run) {
  const kept = [];
  for (let start = 0, end = 0; start < run.length; start = end) {
    let low = start;
    let high = start;
    for (
      ;
      end < run.length && Math.floor(2 * run[end][0]) === Math.floor(2 * run[start][0]);
      end++
    ) {
      if (run[end][1] < run[low][1]) low = end;
      if (run[end][1] > run[high][1]) high = end;
    }
    for (const index of new Set([start, Math.min(low, high), Math.max(low, high), end - 1]))
      kept.push(run[index]);
  }
  return kept;
}

/**
 * Without steps of under a pixel, which a canvas draws too faintly.
 * @param {number[][]} run
 */
function spacedOut(run) {
  const kept = [run[0]];
  for (const point of run) {
    const [x, y] = kept[kept.length - 1];
    if (Math.hypot(point[0] - x, point[1] - y) >= 1 || point === run.at(-1)) kept.push(point);
  }
  return kept;
}
