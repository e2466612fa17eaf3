// A parameter or an input, as a slider and a field.

import { element } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { signButton } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { clamp } from "../../../../../../evenstep-report/src/page/scripts/numbers.js";
import { typedNumber } from "./typed_number.js";
import { refusalNotice } from "./words.js";

/** An accepted value is shown for this many polls of a moving run, in case it is slow to take hold. */
const PATIENCE = 6;
/** In milliseconds. The program lets go of an input whose hold has not been renewed for a second. */
const HOLD_RENEWAL = 250;
/** In pixels. A finger must go this far sideways to move a slider, and otherwise only scrolls the page. */
const LEAST_SLIDE = 10;
/** In milliseconds. A browser may report a tap's value this long after the finger has lifted. */
const TAP_DELAY = 300;

export class Slider {
  /**
   * @param {"parameter" | "input"} kind
   * @param {import("./types.js").Setting} setting
   * @param {import("./changes.js").Changes} changes
   */
  constructor(kind, setting, changes) {
    const { name, first } = setting;
    this.kind = kind;
    this.setting = setting;
    this.changes = changes;
    /** The run's own value. */
    this.actual = NaN;
    /** The value last asked for, until the run has it. @type {{ value: number, polls: number } | null} */
    this.asked = null;
    this.isDragged = false;
    /** Where a finger came down, until it has gone sideways. @type {number[] | null} */
    this.touch = null;
    this.isTypedIn = false;
    /** A typed value, around which the ends are to be fitted once the run has it. */
    this.fitTo = NaN;
    /** The value at which an input is being held, and the timer that renews that. @type {{ value: number, timer: number } | null} */
    this.hold = null;

    this.range = Object.assign(element("input"), { type: "range", step: "any", ariaLabel: name });
    this.field = Object.assign(element("input"), {
      type: "text",
      ariaLabel: name,
      spellcheck: false,
    });
    this.reset = signButton("↺", `Reset ${name}`, () => this.enter(first ?? NaN));
    this.ends = [NaN, NaN];
    this.refusal = refusalNotice();
    const label = element("span", "name", name);
    this.row = element(
      "div",
      "setting",
      label,
      this.range,
      this.field,
      this.reset,
      this.refusal.notice,
    );
    this.listenToRange();
    this.listenToField();
  }

  listenToRange() {
    const { range } = this;
    range.addEventListener("pointerdown", ({ pointerType, clientX, clientY }) => {
      this.isDragged = true;
      this.touch = pointerType === "touch" ? [clientX, clientY] : null;
      if (!this.touch && this.kind === "input") this.holdAt(this.actual);
    });
    range.addEventListener("pointermove", ({ clientX, clientY }) => {
      if (!this.touch) return;
      const [across, down] = [clientX - this.touch[0], clientY - this.touch[1]].map(Math.abs);
      if (across > Math.max(down, LEAST_SLIDE)) this.touch = null;
    });
    for (const type of ["pointerup", "pointercancel", "blur"])
      range.addEventListener(type, () => this.letGo());
    range.addEventListener("input", () => {
      if (this.touch) return void (range.valueAsNumber = this.asked?.value ?? this.actual);
      const [low, high] = this.ends;
      const exponent = Math.floor(Math.log10((high - low) / 100));
      const round = Number(`${Math.round(range.valueAsNumber / 10 ** exponent)}e${exponent}`);
      const value = this.ends.includes(range.valueAsNumber)
        ? range.valueAsNumber
        : clamp(round, low, high);
      if (this.isDragged && this.kind === "input") this.holdAt(value);
      else this.ask(value);
    });
  }

  listenToField() {
    const { field } = this;
    const enterTyped = () => {
      if (!this.isTypedIn) return;
      const value = typedNumber(field.value);
      if (typeof value === "number") return this.enter(value);
      this.isTypedIn = false;
      this.refusal.show(value);
      this.show();
    };
    field.addEventListener("input", () => (this.isTypedIn = true));
    field.addEventListener("blur", enterTyped);
    field.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") enterTyped();
      if (key !== "Escape") return;
      this.isTypedIn = false;
      this.refusal.show(null);
      this.show();
    });
  }

  /** Keeps an input at a value, whatever its timeout, until the slider is let go. @param {number} value */
  holdAt(value) {
    const timer =
      this.hold?.timer ?? setInterval(() => this.hold && this.ask(this.hold.value), HOLD_RENEWAL);
    this.hold = { value, timer };
    this.ask(value);
  }

  letGo() {
    const { hold, touch } = this;
    this.isDragged = false;
    this.hold = null;
    if (hold) {
      clearInterval(hold.timer);
      this.ask(hold.value);
    }
    setTimeout(() => this.touch === touch && (this.touch = null), TAP_DELAY);
    this.show();
  }

  /** Asks for a value that did not come from the slider. @param {number} value */
  enter(value) {
    this.fitTo = value;
    this.ask(value);
  }

  /** @param {number} value */
  ask(value) {
    this.isTypedIn = false;
    if (Number.isFinite(value)) {
      const asked = (this.asked = { value, polls: Infinity });
      this.row.ariaBusy = "true";
      this.changes.send(
        this,
        { [this.kind]: this.setting.name, value, held: this.hold !== null },
        (refusal) => {
          if (this.asked !== asked) return;
          this.row.ariaBusy = null;
          this.refusal.show(refusal);
          if (refusal) this.asked = null;
          else asked.polls = PATIENCE;
          this.show();
        },
      );
    }
    this.show();
  }

  /** @param {number | null} value @param {boolean} hasTicked Since the last poll. */
  hear(value, hasTicked) {
    const { asked } = this;
    this.actual = value ?? NaN;
    if (asked && asked.polls < Infinity) {
      if (hasTicked) asked.polls--;
      if (asked.value === value || asked.polls === 0) this.asked = null;
    }
    this.show();
  }

  show() {
    const value = this.asked?.value ?? this.actual;
    const { range, field } = this;
    if (!Number.isFinite(value)) return;
    const text = String(Number(value.toPrecision(this.asked ? 15 : 6)));
    if (!this.isTypedIn && field.value !== text) field.value = text;
    this.reset.style.visibility = value === (this.setting.first ?? value) ? "hidden" : "";
    if (this.isDragged) return;
    // A value that may yet be refused does not stretch the slider.
    const [low, high] = this.ends;
    const isOutside = Number.isFinite(this.actual) && !(this.actual >= low && this.actual <= high);
    if (isOutside || (this.actual === this.fitTo && this.actual !== 0)) {
      this.fitTo = NaN;
      this.ends = endsAround(this.actual, this.setting, this.kind === "input");
      [range.min, range.max] = this.ends.map(String);
      range.title = `${range.min} to ${range.max}. Type a value to go further.`;
    }
    if (range.valueAsNumber !== value) range.valueAsNumber = value;
  }
}

/**
 * The model's bounds, or else round ends that leave room to double the value.
 * @param {number} value @param {import("./types.js").Setting} setting
 * @param {boolean} isSigned Whether it is likely to change sign.
 */
function endsAround(value, { min, max }, isSigned) {
  const size = 2 * Math.max(Math.abs(value), Math.abs(min ?? 0), Math.abs(max ?? 0)) || 1;
  const exponent = Math.floor(Math.log10(size));
  const reach =
    [1, 2, 5, 10].map((digit) => Number(`${digit}e${exponent}`)).find((end) => end >= size) ?? size;
  return [
    min ?? (value > 0 && !isSigned ? 0 : -reach),
    max ?? (value < 0 && !isSigned ? 0 : reach),
  ];
}
