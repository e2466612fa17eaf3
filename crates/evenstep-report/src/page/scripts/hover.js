// The values under the pointer.

import { element, ink } from "./dom.js";
import { clamp } from "./numbers.js";
import { disc, outline } from "./series.js";

/**
 * @typedef {import("./series.js").Series} Series
 * @typedef {import("./plot.js").Plot} Plot
 * @typedef {{ series: Series, x: number, y: number, distance: number }} Reading
 */

const MOST_READINGS = 8;
/** In pixels. A series with no point this near has no value there. */
const REACH = 60;

/**
 * Marks the nearest points, and lists them in `tip`. Returns the x of the nearest.
 * @param {CanvasRenderingContext2D} context
 * @param {HTMLElement} tip
 * @param {Plot} plot @param {Series[]} all @param {number[]} pointer
 */
export function showValues(context, tip, plot, all, pointer) {
  const { isOverTime, x: xAxis, y: yAxis } = plot.data;
  const near = (/** @type {number[]} */ pixel) =>
    all
      .flatMap((series) => nearestPoint(plot, series, pixel))
      .sort((a, b) => a.distance - b.distance);
  const [first] = near(pointer);
  if (!first) return undefined;

  // The others are read at that point's time, if they have it.
  const readings = isOverTime
    ? near([plot.x(first.x), plot.y(first.y)]).slice(0, MOST_READINGS)
    : [first];
  const nearest = readings[0];
  if (isOverTime) {
    context.fillStyle = ink("axis");
    context.fillRect(Math.floor(plot.x(nearest.x)), plot.top, 1, plot.height);
  }
  for (const { series, x, y } of readings.filter(({ x, y }) =>
    plot.holds([plot.x(x), plot.y(y)]),
  )) {
    const dot = outline(disc([plot.x(x), plot.y(y)], 4));
    context.fillStyle = series.ink();
    context.strokeStyle = ink("card");
    context.lineWidth = 1;
    context.fill(dot);
    context.stroke(dot);
  }

  const hasRivals = all.length > 1;
  const rows = [tipRow(xAxis.label, plot.xScale.text(nearest.x))];
  if (hasRivals && !isOverTime) rows.unshift(tipRow(nearest.series.name, "", true));
  for (const reading of readings.sort((a, b) => b.y - a.y)) {
    const when =
      reading.x === nearest.x ? "" : ` (${xAxis.label} = ${plot.xScale.text(reading.x)})`;
    const name = isOverTime ? reading.series.name + when : yAxis.label;
    rows.push(
      tipRow(name, plot.yScale.text(reading.y), isOverTime && hasRivals && reading === nearest),
    );
  }
  showTip(tip, plot, rows, pointer);
  return nearest.x;
}

/** @param {HTMLElement} tip @param {Plot} plot @param {HTMLElement[]} rows @param {number[]} pointer */
export function showTip(tip, plot, rows, pointer) {
  tip.hidden = false;
  tip.replaceChildren(...rows);
  const isOnRight = pointer[0] > plot.left + plot.width / 2;
  const left = isOnRight ? pointer[0] - tip.offsetWidth - 16 : pointer[0] + 16;
  tip.style.left = `${clamp(left, 0, plot.size.width - tip.offsetWidth)}px`;
  tip.style.top = `${clamp(pointer[1] - tip.offsetHeight / 2, 0, Math.max(0, plot.height - tip.offsetHeight))}px`;
}

/** @param {string} name @param {string} value */
export function tipRow(name, value, isNearest = false) {
  return element("div", isNearest ? "nearest" : "", element("span", "", name), value);
}

/**
 * Over time, it is the nearest in time; and of those in one pixel, the nearest in height.
 * @param {Plot} plot @param {Series} series @param {number[]} pointer
 * @returns {Reading[]} One, or none.
 */
function nearestPoint(plot, series, pointer) {
  const { xs, ys } = series;
  let best = -1;
  let least = REACH;
  for (let row = 0; row < xs.length; row++) {
    const dx = Math.abs(plot.x(xs[row]) - pointer[0]);
    if (!(dx < least + 1)) continue;
    const dy = Math.abs(plot.y(ys[row]) - pointer[1]);
    const miss = plot.data.isOverTime
      ? Math.round(dx) + Math.min(dy / 1e4, 0.5)
      : Math.hypot(dx, dy);
    if (miss < least) [best, least] = [row, miss];
  }
  if (best < 0) return [];
  const distance = Math.hypot(plot.x(xs[best]) - pointer[0], plot.y(ys[best]) - pointer[1]);
  return [{ series, x: xs[best], y: ys[best], distance }];
}
