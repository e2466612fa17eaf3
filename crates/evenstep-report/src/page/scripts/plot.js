// One view of a chart: its axes, grid and marks, and where values fall among them.

import { drawLegibly, ink } from "./dom.js";
import { disc, outline } from "./series.js";
import { ticksAlong } from "./ticks.js";

/** @typedef {import("./scale.js").Scale} Scale */

const TOP = 8;
const RIGHT = 14;
const BOTTOM = 40;
const LEAST_LEFT = 62;
const COMPACT_BOTTOM = 21;
const RIGHT_OF_MAP = 74;

export class Plot {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {import("./types.js").ChartData} data
   * @param {Scale[]} scales Along x and along y.
   * @param {import("./types.js").Size} size
   * @param {boolean} [isCompact] Whether the x axis's name shares the line of its labels.
   */
  constructor(context, data, [xScale, yScale], size, isCompact = false) {
    this.size = size;
    this.context = context;
    this.data = data;
    this.xScale = xScale;
    this.yScale = yScale;
    this.isCompact = isCompact;
    this.top = TOP;
    this.height = size.height - TOP - (isCompact ? COMPACT_BOTTOM : BOTTOM);
    this.up = ticksAlong(yScale, Math.max(3, Math.floor(this.height / 30)));
    const widest = Math.max(
      0,
      ...this.up.labelled.map(({ label }) => context.measureText(label).width),
    );
    this.left = Math.max(LEAST_LEFT, Math.ceil(widest) + 28);
    this.width = size.width - this.left - (data.map ? RIGHT_OF_MAP : RIGHT);
    this.across = ticksAlong(xScale, Math.max(4, Math.floor(this.width / 64)));
  }

  /** @param {number} value */
  x(value) {
    return this.left + this.xScale.part(value) * this.width;
  }

  /** @param {number} value */
  y(value) {
    return this.top + (1 - this.yScale.part(value)) * this.height;
  }

  /** A pixel as parts of the two axes. @param {number[]} pixel */
  parts([x, y]) {
    return [(x - this.left) / this.width, 1 - (y - this.top) / this.height];
  }

  /** @param {number[]} pixel */
  holds(pixel) {
    return this.parts(pixel).every((part) => part >= -0.001 && part <= 1.001);
  }

  drawAxes() {
    const { context, data, left, top, width, height, up, across } = this;
    context.fillStyle = ink("grid");
    across.lines.forEach((value) => context.fillRect(Math.floor(this.x(value)), top, 1, height));
    up.lines.forEach((value) => context.fillRect(left, Math.floor(this.y(value)), width, 1));
    context.fillStyle = ink("axis");
    context.fillRect(left, top, 1, height);
    context.fillRect(left, top + height, width, 1);

    context.fillStyle = ink("muted");
    context.textBaseline = "middle";
    context.textAlign = "right";
    up.labelled.forEach(({ value, label }) => context.fillText(label, left - 7, this.y(value)));
    context.textAlign = "center";
    for (const { value, label } of across.labelled) {
      const furthest = left + width + RIGHT - context.measureText(label).width / 2;
      context.fillText(label, Math.min(this.x(value), furthest), top + height + 13);
    }
    const xName = data.x.label + across.offset;
    if (this.isCompact) context.fillText(xName, (left - 20) / 2, top + height + 13, left - 20);
    else context.fillText(xName, left + width / 2, top + height + 31, width);
    context.save();
    context.rotate(-Math.PI / 2);
    const name = data.y.label + up.offset;
    if (name !== data.title) context.fillText(name, -(top + height / 2), 8, height + 2 * TOP);
    context.restore();
  }

  /** @param {() => void} draw What it draws outside the axes is cut off. */
  clipped(draw) {
    const { context } = this;
    context.save();
    context.clip(outline(`M${this.left} ${this.top}h${this.width}v${this.height}H${this.left}z`));
    draw();
    context.restore();
  }

  drawMarks() {
    const { context, left, top, width, height } = this;
    for (const { label, isVertical, at } of this.data.marks) {
      const [x, y] = isVertical ? [this.x(at), top + height] : [left, this.y(at)];
      if (!this.holds([x, y])) continue;
      context.save();
      context.translate(Math.floor(x), Math.floor(y));
      if (isVertical) context.rotate(-Math.PI / 2);
      context.fillStyle = ink("muted");
      context.fillRect(0, 0, isVertical ? height : width, 1);
      const side = (isVertical ? x - left : y - top) < 18 ? 10 : -8;
      context.textAlign = "left";
      drawLegibly(context, label, 7, side);
      context.restore();
    }
  }

  drawPins() {
    const { context } = this;
    for (const { label, at } of this.data.pins) {
      const pixel = [this.x(at[0]), this.y(at[1])];
      if (!this.holds(pixel)) continue;
      for (const [colour, width] of Object.entries({ card: 4, ink: 1.5 })) {
        context.strokeStyle = ink(colour);
        context.lineWidth = width;
        context.stroke(outline(disc(pixel, 5)));
      }
      const [across, up] = this.parts(pixel);
      context.fillStyle = ink("ink");
      context.textAlign = across > 0.8 ? "right" : "left";
      drawLegibly(
        context,
        label,
        pixel[0] + (across > 0.8 ? -10 : 10),
        pixel[1] + (up > 0.9 ? 10 : -8),
      );
    }
  }
}
