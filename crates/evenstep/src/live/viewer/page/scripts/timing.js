// How well the run keeps time: the lateness of its ticks, and what a step costs.

import { cleared } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { element } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { keepDrawn } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { sizeOf } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { ink, seriesInk } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { clamp } from "../../../../../../evenstep-report/src/page/scripts/numbers.js";
import { Plot } from "../../../../../../evenstep-report/src/page/scripts/plot.js";
import { Scale } from "../../../../../../evenstep-report/src/page/scripts/scale.js";
import { bareChart } from "./strip.js";
import { durationText, setText, withCommas } from "./words.js";

const BINS_PER_DECADE = 8;
const QUANTILES = /** @type {const} */ (["p50", "p99", "max"]);

export class TimingCard {
  constructor() {
    /** @type {import("./types.js").News | undefined} */
    this.news = undefined;
    this.canvas = element("canvas");
    this.canvas.role = "img";
    this.canvas.ariaLabel = "How many ticks started how late";
    const area = element("div", "plot", this.canvas);
    const cells = () => QUANTILES.map(() => element("td", "number"));
    this.lateness = cells();
    this.cost = cells();
    this.overruns = element("td", "number");
    this.dropped = element("td", "number");
    this.overruns.colSpan = this.dropped.colSpan = QUANTILES.length;
    /** @param {string} name @param {HTMLElement[]} values */
    const line = (name, ...values) => element("tr", "", element("td", "", name), ...values);
    const lines = [
      line("Lateness", ...this.lateness),
      line("Step cost", ...this.cost),
      line("Overruns", this.overruns),
      line("Time dropped", this.dropped),
    ];
    const heads = ["", ...QUANTILES].map((name) => element("th", "number", name));
    /** A tick that is not paced is never due, and so has none of these. */
    this.ofDeadlines = [area, lines[0], ...lines.slice(2)];
    const table = element("table", "", element("tr", "", ...heads), ...lines);
    this.card = element("section", "card timing", element("h2", "", "Timing"), area, table);
    keepDrawn(area, () => this.draw());
  }

  /** @param {import("./types.js").News} news */
  show(news) {
    const { lateness_us, step_us, overruns, dropped_seconds } = news.timing;
    this.ofDeadlines.forEach((part) => (part.hidden = news.speed === null));
    QUANTILES.forEach((quantile, column) => {
      setText(this.lateness[column], durationText(lateness_us[quantile] / 1e6));
      setText(this.cost[column], durationText(step_us[quantile] / 1e6));
    });
    setText(this.overruns, withCommas(overruns));
    setText(this.dropped, durationText(dropped_seconds));
    this.overruns.classList.toggle("amiss", overruns > 0);
    this.dropped.classList.toggle("amiss", dropped_seconds > 0);
    const hasTicked = news.tick !== this.news?.tick;
    this.news = news;
    if (hasTicked) this.draw();
  }

  draw() {
    if (!this.news || this.canvas.clientWidth === 0) return;
    const context = cleared(this.canvas);
    const counts = logarithmicBins(this.news.histogram);
    const decades = counts.size
      ? [...counts.keys()].map((bin) => Math.floor(bin / BINS_PER_DECADE))
      : [0];
    const first = Math.min(...decades);
    const xScale = new Scale(first, Math.max(first + 2, ...decades) + 1, true);
    // Counts are on a log axis too, since the rare late ticks are the ones that matter.
    const yScale = new Scale(-0.3, Math.ceil(Math.log10(Math.max(100, ...counts.values()))), true);
    const plot = new Plot(
      context,
      bareChart("", "lateness, µs", "ticks"),
      [xScale, yScale],
      sizeOf(this.canvas),
    );
    for (const ticks of [plot.up, plot.across])
      ticks.lines = ticks.labelled.map(({ value }) => value);
    plot.drawAxes();
    context.fillStyle = seriesInk(0);
    for (const [bin, count] of counts) {
      const [left, right] = [bin, bin + 1].map((edge) =>
        Math.round(plot.x(10 ** (edge / BINS_PER_DECADE))),
      );
      const top = plot.y(count);
      context.fillRect(left + 1, top, Math.max(1, right - left - 1), plot.top + plot.height - top);
    }
    if (counts.size) markQuantile(plot, "p99", this.news.timing.lateness_us.p99);
  }
}

/** Its name is at the top, where the bars are not. @param {Plot} plot @param {string} name @param {number} at */
function markQuantile(plot, name, at) {
  const { context, left, top, width, height } = plot;
  const x = Math.floor(clamp(plot.x(at), left, left + width));
  context.fillStyle = ink("muted");
  context.fillRect(x, top, 1, height);
  const isCramped = x > left + width - 16;
  context.textAlign = isCramped ? "right" : "left";
  context.fillText(name, x + (isCramped ? -4 : 5), top + 6);
}

/** Counts by bin, where bin 0 starts at a microsecond and holds all less. @param {number[][]} histogram */
function logarithmicBins(histogram) {
  const counts = /** @type {Map<number, number>} */ (new Map());
  for (const [nanoseconds, count] of histogram) {
    const bin = Math.max(0, Math.floor(BINS_PER_DECADE * Math.log10(nanoseconds / 1000)));
    if (count > 0) counts.set(bin, (counts.get(bin) ?? 0) + count);
  }
  return counts;
}
