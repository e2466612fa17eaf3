// The model time to show: a little behind the newest, so that it moves evenly between arrivals.

import { clamp } from "../../../../../../evenstep-report/src/page/scripts/numbers.js";

/** In seconds. The pace is measured over this long, and at least this many arrivals. */
const PACE_SECONDS = 2;
const LEAST_ARRIVALS = 4;
/** In seconds. An arrival may be this late without stopping the picture. */
const JITTER = 0.06;
/** In seconds, to close most of a gap: gently in a run, and promptly when it stops. */
const STEERING = 0.4;
const SETTLING = 0.05;

export class Playhead {
  /** @param {import("./types.js").Model} model */
  constructor({ dt, speed }) {
    /** Model time in a second. It is 0 until it is known. */
    this.rate = speed ?? 0;
    /** Seconds between arrivals. */
    this.interval = speed ? dt / speed : 0;
    /** Since the run last started. @type {{ wall: number, time: number }[]} */
    this.arrivals = [];
    this.time = NaN;
    this.newest = NaN;
    this.dt = dt;
    this.wall = 0;
  }

  /** @param {number} time @param {boolean} isRunning @param {number} wall In seconds. */
  hear(time, isRunning, wall) {
    const isNew = time > this.newest;
    const { arrivals } = this;
    this.newest = time;
    if (!(this.time <= time)) this.time = time;
    if (!isRunning) arrivals.length = 0;
    if (!isRunning || !isNew) return;
    arrivals.push({ wall, time });
    while (arrivals.length > LEAST_ARRIVALS && arrivals[0].wall < wall - PACE_SECONDS)
      arrivals.shift();
    if (arrivals.length < LEAST_ARRIVALS) return;
    this.rate = (time - arrivals[0].time) / (wall - arrivals[0].wall);
    this.interval = (wall - arrivals[0].wall) / (arrivals.length - 1);
  }

  /** Says whether it moved. @param {number} wall In seconds. */
  advance(wall) {
    const { time, newest, rate } = this;
    const last = this.arrivals.at(-1);
    const elapsed = clamp(wall - this.wall, 0, 0.25);
    this.wall = wall;
    if (!(time < newest)) return false;
    if (last && rate > 0) {
      const lag = 1.1 * this.interval + JITTER;
      const coasted = time + rate * elapsed;
      const due = newest + rate * (wall - last.wall - lag);
      const steered = coasted + (due - coasted) * (1 - Math.exp(-elapsed / STEERING));
      this.time = clamp(steered, Math.max(time, newest - 3 * rate * lag), newest);
    } else {
      const left = (newest - time) * Math.exp(-elapsed / SETTLING);
      this.time = left < this.dt / 100 ? newest : newest - left;
    }
    return this.time !== time;
  }
}
