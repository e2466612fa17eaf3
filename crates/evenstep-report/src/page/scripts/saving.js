// Saves a chart as it is shown: as a picture, or as the data in view.

import { element, ink, menu, prepared } from "./dom.js";
import { SvgContext } from "./svg.js";

/** @typedef {import("./chart.js").Chart} Chart */

/** In pixels. */
const MARGIN = 10;
const TITLE_HEIGHT = 24;
const LEGEND_LINE = 20;
const SAMPLE_WIDTH = 32;
const PNG_SCALE = 2;

/** @param {Chart} chart */
export function savingMenu(chart) {
  const formats = Object.entries({ SVG: asSvg, PNG: asPng, CSV: asCsv });
  const names = formats.map(([name]) => name);
  return menu("Save", "Save as", names, async (index) => {
    const [format, encode] = formats[index];
    const link = element("a");
    link.download = `${chart.data.title.replace(/[^\p{L}\p{N}']+/gu, "-")}.${format.toLowerCase()}`;
    link.href = URL.createObjectURL(await encode(chart));
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
}

/** The size of a chart's picture, with its title and its legend; and what paints it. @param {Chart} chart */
function pictureOf(chart) {
  const plotSize = chart.plot?.size ?? { width: 600, height: 300 };
  const ruler = prepared(element("canvas"), 1);
  let x = 0;
  let y = plotSize.height + 4;
  const entries = (chart.series.length > 1 ? chart.shownSeries() : []).map((series) => {
    const width = SAMPLE_WIDTH + ruler.measureText(series.name).width + 16;
    if (x > 0 && x + width > plotSize.width) [x, y] = [0, y + LEGEND_LINE];
    x += width;
    return { series, left: x - width, top: y };
  });
  const height = 2 * MARGIN + TITLE_HEIGHT + y + (entries.length ? LEGEND_LINE : 0);
  const size = { width: plotSize.width + 2 * MARGIN, height };
  const paint = (/** @type {CanvasRenderingContext2D} */ context) => {
    context.fillStyle = ink("card");
    context.fillRect(0, 0, size.width, size.height);
    context.translate(MARGIN, MARGIN + TITLE_HEIGHT);
    context.textBaseline = "middle";
    context.fillStyle = ink("ink");
    context.fillText(chart.data.title, 0, -TITLE_HEIGHT / 2, plotSize.width);
    chart.paint(context, plotSize);
    for (const { series, left, top } of entries) {
      context.save();
      context.translate(left, top);
      series.drawSample(context);
      context.fillStyle = ink("ink");
      context.textAlign = "left";
      context.fillText(series.name, SAMPLE_WIDTH, 6, plotSize.width - SAMPLE_WIDTH);
      context.restore();
    }
  };
  return { size, paint };
}

/** @param {Chart} chart */
function asSvg(chart) {
  const { size, paint } = pictureOf(chart);
  const context = new SvgContext(size);
  paint(/** @type {CanvasRenderingContext2D} */ (/** @type {unknown} */ (context)));
  return new Blob([new XMLSerializer().serializeToString(context.root)], { type: "image/svg+xml" });
}

/** @param {Chart} chart @returns {Promise<Blob>} */
function asPng(chart) {
  const { size, paint } = pictureOf(chart);
  const canvas = element("canvas");
  canvas.width = PNG_SCALE * size.width;
  canvas.height = PNG_SCALE * size.height;
  paint(prepared(canvas, PNG_SCALE));
  return new Promise((done) => canvas.toBlob((blob) => done(blob ?? new Blob())));
}

/** @param {Chart} chart */
function asCsv(chart) {
  const lines = tableOf(chart).map((row) => `${row.map(csvCell).join(",")}\n`);
  return new Blob(lines, { type: "text/csv" });
}

/**
 * A column for each series if they have the same x. Otherwise a row for each point, with its series' name.
 * @param {Chart} chart @returns {(string | number)[][]}
 */
function tableOf(chart) {
  const { data, map, plot } = chart;
  const isInView = (/** @type {number} */ x) =>
    Math.abs((plot?.xScale.part(x) ?? 0) - 0.5) < 0.500001;
  if (map) {
    const cells = map.rows().filter(([x, y]) => plot?.holds([plot.x(x), plot.y(y)]));
    return [[data.x.label, data.y.label, map.data.colour.label], ...cells];
  }
  const all = chart.shownSeries().map(({ name, xs, ys }) => ({
    name,
    xs: xs.filter(isInView),
    ys: ys.filter((_, row) => isInView(xs[row])),
  }));
  const shared = all[0]?.xs ?? new Float64Array();
  if (
    all.every(({ xs }) => xs.length === shared.length && xs.every((x, row) => x === shared[row]))
  ) {
    const rows = Array.from(shared, (x, row) => [x, ...all.map(({ ys }) => ys[row])]);
    return [[data.x.label, ...all.map(({ name }) => name)], ...rows];
  }
  const points = all.flatMap(({ name, xs, ys }) => Array.from(xs, (x, row) => [name, x, ys[row]]));
  return [["series", data.x.label, "value"], ...points];
}

/** @param {string | number} value */
function csvCell(value) {
  if (typeof value === "number") return String(value);
  // A spreadsheet would take a name such as `-force` for a formula.
  const text = /^[=+\-@]/.test(value) ? `'${value}` : value;
  return /[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
