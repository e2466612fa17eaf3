// Numbers from the page's data, and as text.

/** @param {string} text In base 64. */
export function bytesOf(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return new DataView(bytes.buffer);
}

/** @param {string} text Little-endian doubles, in base 64. */
export function doublesOf(text) {
  const bytes = bytesOf(text);
  return Float64Array.from({ length: bytes.byteLength / 8 }, (_, index) =>
    bytes.getFloat64(8 * index, true),
  );
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/**
 * With an exponent only where it is far from 1.
 * @param {number} value
 * @param {number} digits
 */
export function rounded(value, digits) {
  const near = Number(value.toPrecision(clamp(digits, 1, 17)));
  const shown = Number.isFinite(near) ? near : value;
  const isPlain = shown === 0 || (Math.abs(shown) >= 1e-4 && Math.abs(shown) < 1e7);
  return (isPlain ? String(shown) : shown.toExponential()).replace("+", "").replaceAll("-", "−");
}

/** @param {Iterable<number>[]} columns @returns {import("./types.js").Range} */
export function extentOf(columns) {
  let low = Infinity;
  let high = -Infinity;
  for (const column of columns) {
    for (const value of column) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return [low, high];
}
