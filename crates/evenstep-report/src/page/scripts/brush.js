// What particles and drawings are both painted with.

import { drawLegibly, ink } from "./dom.js";
import { clamp, rounded } from "./numbers.js";
import { AXES } from "./scenery.js";

/** @param {CanvasRenderingContext2D} context @param {number[][]} pixels */
export function trace(context, pixels) {
  context.beginPath();
  pixels.forEach(([x, y]) => context.lineTo(x, y));
  context.closePath();
}

/** @param {CanvasRenderingContext2D} context @param {number[]} pixel @param {number} radius */
export function traceCircle(context, [x, y], radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

/**
 * Makes the circle just traced look round.
 * @param {CanvasRenderingContext2D} context @param {number[]} pixel @param {number} radius
 */
export function addGloss(context, [x, y], radius) {
  if (!Number.isFinite(x + y + radius)) return;
  const gloss = context.createRadialGradient(x - radius / 3, y - radius / 2.5, 0, x, y, radius);
  gloss.addColorStop(0, "#ffffff90");
  gloss.addColorStop(0.5, "#ffffff00");
  gloss.addColorStop(0.5, "#00000000");
  gloss.addColorStop(1, "#00000060");
  context.fillStyle = gloss;
  context.fill();
}

/** A bar of a round length, and in three dimensions the axes. @param {CanvasRenderingContext2D} context @param {import("./camera.js").Camera} camera */
export function drawRuler(context, camera) {
  const { scale, basis, isFlat } = camera;
  const right = context.canvas.clientWidth - 4;
  const bottom = context.canvas.clientHeight - 6;
  const power = 10 ** Math.floor(Math.log10(90 / scale));
  const length = power * ([5, 2].find((digit) => digit * power * scale <= 90) ?? 1);
  context.fillStyle = context.strokeStyle = ink("muted");
  context.lineWidth = 1;
  context.fillRect(right - length * scale, bottom, length * scale, 1.5);
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.fillText(rounded(length, 1), right - (length * scale) / 2, bottom - 9);
  for (const axis of isFlat ? [] : AXES) {
    const along = (/** @type {number} */ far) => [
      36 + far * basis[0][axis],
      bottom - 30 - far * basis[1][axis],
    ];
    const [x, y] = along(30);
    trace(context, [along(0), along(22)]);
    context.stroke();
    context.fillText("xyz"[axis], x, y);
  }
}

/**
 * A name above and to the right of a pixel that is in view.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {number[]} pixel
 * @param {number} clearance From that pixel.
 */
export function drawLabel(context, text, [x, y], clearance) {
  const { clientWidth: width, clientHeight: height } = context.canvas;
  if (!(x >= 0 && x <= width && y >= 0 && y <= height)) return;
  const furthest = width - context.measureText(text).width;
  context.textAlign = "left";
  context.textBaseline = "middle";
  context.fillStyle = ink("ink");
  drawLegibly(
    context,
    text,
    clamp(x + 0.7 * clearance + 4, 0, furthest),
    Math.max(y - 0.7 * clearance - 7, 8),
  );
}
