// The plots together, and the stretch of time that they show.

import { element } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { rounded } from "../../../../../../evenstep-report/src/page/scripts/numbers.js";
import { RowHistory } from "./history.js";
import { Playhead } from "./playhead.js";
import { Strip } from "./strip.js";
import { Timeline } from "./timeline.js";
import { withCommas } from "./words.js";

const WINDOW_SECONDS = 10;
const LEAST_TICKS_SHOWN = 20;
/** The window of a run that is not paced changes only when it is out by this factor. */
const WINDOW_SLACK = 1.5;
/** In seconds. A plot moves by about a pixel in this time. */
const SCROLL_INTERVAL = 0.03;

export class Strips {
  /** @param {import("./types.js").Model} model */
  constructor(model) {
    const { signals, unplotted } = model;
    this.model = model;
    this.rows = new RowHistory(model.columns);
    /** Those of the run before a restart. @type {RowHistory | undefined} */
    this.earlierRows = undefined;
    this.playhead = new Playhead(model);
    this.timeline = new Timeline(model.dt, () => this.redraw());
    /** @type {import("./types.js").ChartData["marks"]} */
    this.marks = [];
    this.usualSpan = 0;
    this.isStale = false;
    this.isRedrawDue = false;
    this.drawnAt = 0;

    const recorded = signals.map((name, column) => ({ name, column }));
    const ofEach = recorded.map((curve) => ({ title: curve.name, curves: [curve], against: null }));
    const plots = model.plots.length ? model.plots : ofEach;
    const all = [...plots.flatMap(({ curves }) => curves), ...recorded];
    /** One curve for each name, in the order of their colours. */
    this.overlays = [...new Map(all.map((curve) => [curve.name, curve])).values()];
    this.strips = plots.map((plot) => new Strip(plot, this));
    const kind = plots.length <= 3 && !model.scene && !model.drawing ? "few" : "many";
    this.cards = element(
      "div",
      `strips ${kind}`,
      ...this.strips.map(({ card }) => card),
      this.timeline.controls,
    );
    this.cards.hidden = plots.length === 0;
    if (unplotted > 0 && plots === ofEach) {
      const count =
        unplotted === 1 ? "One more signal is" : `${withCommas(unplotted)} more signals are`;
      this.cards.append(element("p", "note wide", `${count} not plotted.`));
    }
  }

  /** Keeps the run so far as faint curves. */
  restart() {
    if (this.rows.length > 1) this.earlierRows = this.rows;
    this.rows = new RowHistory(this.model.columns);
    this.playhead = new Playhead(this.model);
    this.strips.forEach((strip) => strip.forgetSizes());
  }

  /** @param {import("./types.js").News} news @param {boolean} isRunning @param {number} wall */
  hear({ rows, time, marks }, isRunning, wall) {
    rows.forEach((row) => this.rows.add(row));
    this.playhead.hear(time, isRunning, wall);
    const before = JSON.stringify(this.marks);
    this.marks = marks.map(({ time, name, value }) => ({
      label: `${name} = ${rounded(value, 4)}`,
      isVertical: true,
      at: time,
    }));
    this.isStale ||= rows.length > 0 || JSON.stringify(this.marks) !== before;
  }

  showLatest() {
    this.strips.forEach((strip) => strip.showLatest());
  }

  /** For a change that the reader has made. */
  redraw() {
    if (this.isRedrawDue) return;
    this.isRedrawDue = true;
    requestAnimationFrame(() => {
      this.isRedrawDue = false;
      this.draw(true);
    });
  }

  /** Says whether there may be more to draw. @param {number} wall In seconds. */
  animate(wall) {
    const { playhead } = this;
    if (playhead.advance(wall)) this.isStale = true;
    if (this.isStale && wall - this.drawnAt >= SCROLL_INTERVAL) {
      [this.isStale, this.drawnAt] = [false, wall];
      this.draw(false);
    }
    return this.isStale || playhead.time < playhead.newest;
  }

  /** @param {boolean} isForced */
  draw(isForced) {
    this.fitSpan();
    const first = this.rows.times[0];
    this.timeline.advance(first, this.playhead.time || first, this.usualSpan || this.model.dt);
    this.strips.forEach((strip) => strip.scroll(isForced));
  }

  fitSpan() {
    const { dt, steps, speed } = this.model;
    const { rate, newest } = this.playhead;
    const wanted = WINDOW_SECONDS * (speed ?? rate) || newest - this.rows.times[0];
    const span = Math.min(Math.max(wanted, LEAST_TICKS_SHOWN * dt), (steps || Infinity) * dt);
    if (span > this.usualSpan * WINDOW_SLACK || span < this.usualSpan / WINDOW_SLACK)
      this.usualSpan = span;
  }
}
