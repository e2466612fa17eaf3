// The run's speed: a menu, and a hint when it is too slow for anything to be seen to move.

import { button } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { element } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { rounded } from "../../../../../../evenstep-report/src/page/scripts/numbers.js";
import { durationText, withCommas } from "./words.js";

const USUAL_SPEEDS = [0.01, 0.1, 0.25, 0.5, 1, 2, 5, 10, 100];
/** In seconds. A run seems to stand still if a step takes longer than the first, or the run than the second. */
const SLOWEST_STEP = 1;
const SLOWEST_RUN = 3600;
/** A speed that is suggested plays a run in so many seconds; or if it has no end, so many steps a second. */
const PLAYING_SECONDS = 30;
const STEPS_PER_SECOND = 60;

/** @param {number | null} speed Null is as fast as can be. */
function speedText(speed) {
  if (speed === null) return "fastest";
  return `${speed >= 1000 ? withCommas(speed) : rounded(speed, 4)}×`;
}

/** A round speed at which a run can be watched. @param {import("./types.js").Model} model */
export function watchableSpeed({ dt, steps }) {
  const exact = dt * (steps ? steps / PLAYING_SECONDS : STEPS_PER_SECOND);
  const exponent = Math.floor(Math.log10(exact));
  const digit = [5, 2].find((digit) => digit * 10 ** exponent <= exact) ?? 1;
  return Number(`${digit}e${exponent}`);
}

export class SpeedControl {
  /** @param {import("./types.js").Model} model @param {(change: object) => void} send */
  constructor(model, send) {
    this.model = model;
    this.suggested = watchableSpeed(model);
    /** The speed that it shows. @type {number | null | undefined} */
    this.speed = undefined;
    this.menu = element("select");
    this.menu.title = this.menu.ariaLabel = "Speed";
    this.menu.addEventListener("change", () => send({ speed: this.menu.value }));
    this.reason = element("span");
    const remedy = button(`Play at ${speedText(this.suggested)}`, () =>
      send({ speed: String(this.suggested) }),
    );
    remedy.hidden = !model.may_change;
    this.hint = element("p", "notice doubtful", this.reason, remedy);
    this.hint.hidden = true;
  }

  /** @param {number | null} speed */
  show(speed) {
    if (speed === this.speed) return;
    this.speed = speed;
    const paced = [...new Set([...USUAL_SPEEDS, this.suggested, speed ?? 1])].sort((a, b) => a - b);
    const option = (/** @type {number | null} */ each) =>
      new Option(speedText(each), String(each ?? "max"), false, each === speed);
    this.menu.replaceChildren(...[...paced, null].map(option));

    const step = this.model.dt / (speed ?? Infinity);
    const run = step * (this.model.steps ?? 0);
    this.hint.hidden =
      (step <= SLOWEST_STEP && run <= SLOWEST_RUN) || this.suggested <= (speed ?? Infinity);
    const reason =
      step > SLOWEST_STEP
        ? `one step takes ${durationText(step)}`
        : `the run takes ${rounded(run / 3600, 2)} hours`;
    this.reason.textContent = `At this speed ${reason}, so little will seem to move. `;
  }
}
