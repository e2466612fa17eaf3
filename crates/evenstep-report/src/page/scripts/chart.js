// A chart's card, with its zoom and its legend.

import { button, cleared, element, keepDrawn, menu, sizeOf } from "./dom.js";
import { HeatMap } from "./heat.js";
import { showTip, showValues, tipRow } from "./hover.js";
import { legendButton } from "./legend.js";
import { extentOf } from "./numbers.js";
import { Plot } from "./plot.js";
import { savingMenu } from "./saving.js";
import { Scale } from "./scale.js";
import { followPointer, shadeSelection } from "./selection.js";
import { Series } from "./series.js";

/**
 * @typedef {import("./types.js").Range} Range
 * @typedef {import("./types.js").SeriesData} SeriesData
 * @typedef {import("./selection.js").Selection} Selection
 *
 * @typedef {object} Page What all the charts share.
 * @property {Chart[]} charts
 * @property {Set<string>} hidden The names of the series that the reader has hidden.
 * @property {SeriesData[]} overlays What the reader can add to a chart over time.
 */

export class Chart {
  /** @param {import("./types.js").ChartData} data @param {Page} page */
  constructor(data, page) {
    this.data = data;
    this.page = page;
    /** Its own, and then any that the reader has added. */
    this.series = data.series.map((series) => new Series(series, data.series.length === 1));
    this.map = data.map && new HeatMap(data.map);
    /** @type {{ x?: Scale, y?: Scale }} */
    this.zoom = {};
    /** @type {Plot | undefined} */
    this.plot = undefined;
    /** The series whose legend entry is under the pointer. @type {Series | undefined} */
    this.picked = undefined;

    this.canvas = element("canvas");
    this.canvas.role = "img";
    this.overlay = element("canvas");
    this.tip = element("div", "tip");
    this.tip.hidden = true;
    const isTall = !data.isOverTime || this.series.length > 3;
    this.area = element("div", isTall ? "plot tall" : "plot", this.canvas, this.overlay, this.tip);
    this.reset = button("Reset", () => this.resetZoom());
    this.legend = element("div", "legend");
    const tools = element("div", "tools", this.reset, this.overlayMenu(), savingMenu(this));
    const bar = element("div", "bar", element("h2", "", data.title), tools);
    this.card = element("section", "card chart", bar, this.area, this.legend);
    const notes = [data.note, data.isThinned ? "Thinned to fit the page. Peaks are kept." : ""];
    if (notes.some(Boolean)) this.card.append(element("p", "note", notes.join(" ").trim()));
    this.fillLegend();
    followPointer(this.area, this);
    keepDrawn(this.area, () => this.draw());
  }

  overlayMenu() {
    const isOwn = (/** @type {SeriesData} */ other) =>
      this.data.series.some(({ name }) => name === other.name);
    const others = this.page.overlays.filter((other) => !isOwn(other));
    if (!this.data.isOverTime || others.length === 0) return "";
    const names = others.map(({ name }) => name);
    return menu("Add", "Add a signal", names, (index) => {
      if (this.series.some(({ name }) => name === names[index])) return;
      this.page.hidden.delete(names[index]);
      this.changeSeries([...this.series, new Series(others[index], false)]);
    });
  }

  /** @param {Series[]} series */
  changeSeries(series) {
    this.series = series;
    this.picked = undefined;
    this.fillLegend();
    this.draw();
  }

  fillLegend() {
    const { hidden, charts } = this.page;
    const entries = this.series.map((series, index) => {
      const isAdded = index >= this.data.series.length;
      const entry = legendButton(series, isAdded, () => {
        if (isAdded) return this.changeSeries(this.series.filter((other) => other !== series));
        if (!hidden.delete(series.name)) hidden.add(series.name);
        this.picked = undefined;
        charts.forEach((chart) => chart.draw());
      });
      const pick = (/** @type {Series | undefined} */ picked) => {
        this.picked = picked;
        this.draw();
      };
      entry.addEventListener("pointerenter", () => pick(series));
      entry.addEventListener("pointerleave", () => pick(undefined));
      return entry;
    });
    this.legend.replaceChildren(...entries);
    this.legend.hidden = entries.length < 2;
  }

  shownSeries() {
    return this.series.filter(
      ({ name }) => this.series.length === 1 || !this.page.hidden.has(name),
    );
  }

  /** The charts that zoom with this one, itself among them. */
  companions() {
    const { isOverTime, x } = this.data;
    return isOverTime
      ? this.page.charts.filter(({ data }) => data.isOverTime && data.x.isLog === x.isLog)
      : [this];
  }

  /** @param {{ x?: Scale, y?: Scale }} zoom */
  zoomTo(zoom) {
    for (const chart of this.companions()) {
      chart.zoom = chart === this ? zoom : { x: zoom.x };
      chart.draw();
    }
  }

  /** @param {Plot} plot @param {Selection} selection */
  select(plot, { x, y }) {
    this.zoomTo({ x: x ? plot.xScale.narrowed(x) : this.zoom.x, y: y && plot.yScale.narrowed(y) });
  }

  resetZoom() {
    this.zoomTo({});
  }

  /** Whether the first view, which was chosen for its own series, may no longer suit. */
  isAltered() {
    const own = this.data.series.length;
    return this.series.length !== own || this.shownSeries().length !== own;
  }

  fitX() {
    const { x, isOverTime, marks } = this.data;
    if (x.range && !this.isAltered()) return Scale.around(x.range, x.isLog, 0);
    const series = isOverTime
      ? this.companions().flatMap((chart) => chart.series)
      : this.shownSeries();
    const marked = marks.filter((mark) => mark.isVertical).map((mark) => mark.at);
    const extent = extentOf([...series.map(({ xs }) => xs), marked]);
    return Scale.around(keptWithin(extent, x.range), x.isLog, isOverTime ? 0 : 0.05);
  }

  /** @param {Scale} xScale */
  fitY(xScale) {
    const { y, marks } = this.data;
    const isShown = (/** @type {number} */ x) => Math.abs(xScale.part(x) - 0.5) <= 0.500001;
    // A view between two points shows the line that joins them.
    const straddles = (/** @type {number} */ a, /** @type {number} */ b) =>
      xScale.part(a) < 0 && xScale.part(b) > 1;
    const values = this.shownSeries().map(({ xs, ys }) =>
      ys.filter(
        (_, row) =>
          isShown(xs[row]) || straddles(xs[row], xs[row + 1]) || straddles(xs[row - 1], xs[row]),
      ),
    );
    const marked = marks.filter((mark) => !mark.isVertical && !this.zoom.x).map((mark) => mark.at);
    if (y.range && (this.map || !(this.zoom.x || this.isAltered())))
      return Scale.around(y.range, y.isLog, 0);
    const extent = extentOf([...values, marked]);
    // A signal that was added to a log axis may have values which that cannot show.
    const isLog = y.isLog && !(extent[0] <= 0);
    return Scale.around(keptWithin(extent, y.range), isLog, 0.06);
  }

  /** @param {CanvasRenderingContext2D} context @param {import("./types.js").Size} size */
  paint(context, size) {
    const shown = this.shownSeries();
    const xScale = this.zoom.x ?? this.fitX();
    const plot = new Plot(context, this.data, [xScale, this.zoom.y ?? this.fitY(xScale)], size);
    plot.drawAxes();
    this.map?.drawBar(context, plot);
    plot.clipped(() => {
      this.map?.drawCells(context, plot);
      for (const series of shown) {
        context.globalAlpha =
          this.picked && this.picked !== series && shown.includes(this.picked) ? 0.15 : 1;
        series.draw(context, plot, this.data.isOverTime);
      }
    });
    plot.drawMarks();
    plot.drawPins();
    return plot;
  }

  draw() {
    this.plot = this.paint(cleared(this.canvas), sizeOf(this.canvas));
    const shown = this.shownSeries();
    this.series.forEach((series, index) => {
      this.legend.children[index].ariaPressed = String(shown.includes(series));
    });
    this.reset.hidden = !this.zoom.x && !this.zoom.y;
    const { xScale, yScale } = this.plot;
    const span = (/** @type {Scale} */ scale) =>
      `from ${scale.text(scale.value(0))} to ${scale.text(scale.value(1))}`;
    this.canvas.ariaLabel = `${this.data.y.label} ${span(yScale)}, against ${this.data.x.label} ${span(xScale)}`;
    this.clearOverlay();
  }

  clearOverlay() {
    this.tip.hidden = true;
    return cleared(this.overlay);
  }

  /** @param {number[]} [pixel] @param {Selection} [selection] */
  point(pixel, selection) {
    const { plot } = this;
    const context = this.clearOverlay();
    /** @type {number | undefined} */
    let time;
    if (plot && selection) shadeSelection(context, plot, selection);
    else if (pixel && plot?.holds(pixel) && this.map) {
      const rows = this.map.read(plot, pixel).map(([name, value]) => tipRow(name, value));
      showTip(this.tip, plot, rows, pixel);
    } else if (pixel && plot?.holds(pixel))
      time = showValues(context, this.tip, plot, this.shownSeries(), pixel);
    this.companions().forEach((chart) => chart !== this && chart.followCursor(time));
  }

  /** Shows its values at the time that another chart is being read at. @param {number} [time] */
  followCursor(time) {
    const { plot } = this;
    if (time === undefined && this.tip.hidden) return;
    const context = this.clearOverlay();
    if (plot && time !== undefined)
      showValues(context, this.tip, plot, this.shownSeries(), [plot.x(time), plot.top]);
  }
}

/**
 * A view keeps within a chart's own range, for as long as that leaves anything to see.
 * @param {Range} extent @param {Range | null} range @returns {Range}
 */
function keptWithin(extent, range) {
  if (!range) return extent;
  const low = Math.max(extent[0], range[0]);
  const high = Math.min(extent[1], range[1]);
  return low < high ? [low, high] : extent;
}
