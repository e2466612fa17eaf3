// Round values along an axis. figure/ticks.rs does the same for the figure.

import { clamp, rounded } from "./numbers.js";

/**
 * @typedef {object} Ticks
 * @property {{ value: number, label: string }[]} labelled
 * @property {string} offset What to put after the axis's name, such as " − 2".
 */

/** Labels that would need more digits than this are counted from an offset. */
const MOST_DIGITS = 7;
const MOST_RETRIES = 6;

/**
 * At least two have labels, without which an axis has no scale.
 * @param {import("./scale.js").Scale} scale
 * @param {number} count About the most that have labels.
 */
export function ticksAlong(scale, count) {
  for (let more = 0; more < MOST_RETRIES; more++) {
    const ticks = ticksAbout(scale, count + more);
    if (ticks.labelled.length > 1) return ticks;
  }
  return ticksAbout(scale, count);
}

/**
 * @param {import("./scale.js").Scale} scale @param {number} count
 * @returns {Ticks & { lines: number[] }} With the values that get a line of the grid.
 */
function ticksAbout(scale, count) {
  const isLinear = !scale.isLog || scale.half < 0.4;
  const { labelled, offset } = isLinear
    ? linearTicks(scale.value(0), scale.value(1), count)
    : logarithmicTicks(scale.low, scale.high, count);
  const isWithin = (/** @type {number} */ value) => Math.abs(scale.part(value) - 0.5) < 0.500001;
  const lines =
    !isLinear && scale.half < 2
      ? everyDigit(scale.low, scale.high)
      : labelled.map(({ value }) => value);
  return {
    labelled: labelled.filter(({ value }) => isWithin(value)),
    lines: lines.filter(isWithin),
    offset,
  };
}

/** 1 to 9 times each power of ten between two logarithms. @param {number} low @param {number} high */
function everyDigit(low, high) {
  const first = Math.floor(low);
  return Array.from({ length: 9 * (Math.ceil(high) - first) + 1 }, (_, index) =>
    decimal(1 + (index % 9), first + Math.floor(index / 9)),
  );
}

/**
 * Reading it from text gives the double nearest to the decimal, at any exponent.
 * @param {number} digits @param {number} exponent
 */
function decimal(digits, exponent) {
  return Number(`${digits}e${exponent}`);
}

/** The digit and exponent of the least round step that is at least `rough`. @param {number} rough */
function roundStep(rough) {
  const exponent = clamp(Math.floor(Math.log10(rough)), -320, 308);
  const digit = [1, 2, 5].find((digit) => decimal(digit, exponent) >= rough * 0.999);
  return digit ? [digit, exponent] : [1, exponent + 1];
}

/** @param {number} low @param {number} high @param {number} count @returns {Ticks} */
function linearTicks(low, high, count) {
  const [digit, exponent] = roundStep(((high / 2 - low / 2) / count) * 2);
  const first = Math.floor(low / decimal(digit, exponent));
  const all = Array.from({ length: count + 3 }, (_, index) => (first + index) * digit);
  const last = Math.ceil(high / decimal(digit, exponent)) * digit;
  const multiples = all.filter((multiple) => multiple <= last);
  const longest = (/** @type {number} */ base) =>
    Math.max(...multiples.map((multiple) => String(Math.abs(multiple - base)).length));
  const zeros = (/** @type {number} */ multiple) => /0*$/.exec(String(multiple))?.[0].length ?? 0;
  const base =
    longest(0) > MOST_DIGITS ? multiples.reduce((a, b) => (zeros(b) >= zeros(a) ? b : a)) : 0;
  const isPlain = longest(base) + exponent >= -3 && longest(base) + exponent <= 6;
  const labelled = multiples.map((multiple) => {
    const shown = decimal(multiple - base, exponent);
    const label = isPlain ? shown.toFixed(Math.max(0, -exponent)) : scientific(shown);
    return { value: decimal(multiple, exponent), label: label.replace("-", "−") };
  });
  const size = rounded(Math.abs(decimal(base, exponent)), 17);
  return { labelled, offset: base === 0 ? "" : ` ${base > 0 ? "−" : "+"} ${size}` };
}

/** The ends are logarithms. @param {number} low @param {number} high @param {number} count @returns {Ticks} */
function logarithmicTicks(low, high, count) {
  const [digit, exponent] = roundStep(Math.max(1, (high - low) / (count + 2)));
  const stride = decimal(digit, exponent);
  const isPlain = low > -4 && high < 5;
  /** @type {Ticks["labelled"]} */
  const labelled = [];
  for (let decade = Math.floor(low / stride) * stride; decade <= high; decade += stride) {
    for (const leading of high - low < 2 ? [1, 2, 5] : [1]) {
      const value = decimal(leading, decade);
      labelled.push({ value, label: isPlain ? String(value) : scientific(value) });
    }
  }
  return { labelled, offset: "" };
}

/** @param {number} value */
function scientific(value) {
  return value === 0
    ? "0"
    : value.toExponential().replace("e+0", "").replace("+", "").replaceAll("-", "−");
}
