// A heat map's cells, and the bar that explains its colours.

import { ink } from "./dom.js";
import { clamp, doublesOf, extentOf } from "./numbers.js";
import { Scale } from "./scale.js";
import { outline } from "./series.js";
import { ticksAlong } from "./ticks.js";

/** @typedef {import("./plot.js").Plot} Plot */

const BAR_WIDTH = 12;

export class HeatMap {
  /** @param {import("./types.js").MapData} data */
  constructor(data) {
    this.data = data;
    this.values = doublesOf(data.values);
    this.scale = Scale.around(data.colour.range ?? extentOf([this.values]), data.colour.isLog, 0);
  }

  /** @param {CanvasRenderingContext2D} context @param {Plot} plot */
  drawCells(context, plot) {
    const { edges, colours } = this.data;
    // Edges on whole pixels leave no seam.
    const snapped = (/** @type {number} */ at) =>
      Math.round(clamp(at, -10, 1e4) * devicePixelRatio) / devicePixelRatio;
    const xs = edges[0].map((edge) => snapped(plot.x(edge)));
    const ys = edges[1].map((edge) => snapped(plot.y(edge)));
    this.values.forEach((value, cell) => {
      if (Number.isNaN(value)) return;
      const column = cell % (xs.length - 1);
      const row = Math.floor(cell / (xs.length - 1));
      const level = Math.floor(this.scale.part(value) * colours.length);
      context.fillStyle = colours[clamp(level, 0, colours.length - 1)];
      context.fillRect(xs[column], ys[row], xs[column + 1] - xs[column], ys[row + 1] - ys[row]);
    });
    const cross = (/** @type {number} */ cell) => {
      const [left, right] = xs.slice(cell % (xs.length - 1));
      const [low, high] = ys.slice(Math.floor(cell / (xs.length - 1)));
      return `M${left} ${low} ${right} ${high}M${left} ${high} ${right} ${low}`;
    };
    context.strokeStyle = ink("bad");
    context.lineWidth = 0.6;
    context.stroke(outline(this.data.crossed.map(cross).join("")));
  }

  /** Each cell that has a value: its centre, and that. */
  rows() {
    const [xs, ys] = this.data.centres;
    const all = ys.flatMap((y, row) =>
      xs.map((x, column) => [x, y, this.values[row * xs.length + column]]),
    );
    return all.filter((cell) => !Number.isNaN(cell[2]));
  }

  /** @param {CanvasRenderingContext2D} context @param {Plot} plot */
  drawBar(context, { left, top, width, height, size }) {
    const { colours } = this.data;
    const x = left + width + 10;
    const bottom = top + height;
    // Each band covers the upper part of those before it, which leaves no seam.
    colours.forEach((colour, level) => {
      context.fillStyle = colour;
      context.fillRect(x, top, BAR_WIDTH, height * (1 - level / colours.length));
    });
    const { labelled, offset } = ticksAlong(this.scale, Math.max(3, Math.floor(height / 40)));
    const room = size.width - x - BAR_WIDTH - 5;
    context.fillStyle = ink("muted");
    context.textAlign = "left";
    for (const { value, label } of labelled)
      context.fillText(label, x + BAR_WIDTH + 5, bottom - this.scale.part(value) * height, room);
    context.fillText(offset, x, bottom + 31, room + BAR_WIDTH);
  }

  /**
   * The names and values of the cell under a pixel.
   * @param {Plot} plot @param {number[]} pixel
   */
  read(plot, pixel) {
    const { edges, centres, colour } = this.data;
    const scales = [plot.xScale, plot.yScale];
    const [column, row] = plot.parts(pixel).map((part, axis) => {
      const at = scales[axis].value(part);
      return edges[axis].slice(1, -1).filter((edge) => edge <= at).length;
    });
    const cell = row * centres[0].length + column;
    const value = this.values[cell];
    const absence = this.data.crossed.includes(cell) ? "ran away or failed" : "none";
    return [
      [plot.data.x.label, plot.xScale.text(centres[0][column])],
      [plot.data.y.label, plot.yScale.text(centres[1][row])],
      [colour.label, Number.isNaN(value) ? absence : this.scale.text(value)],
    ];
  }
}
