// A scene's card, and the ways to move about in it: pan, turn, zoom and reset.

import { button, element, keepDrawn, pixelIn, signButton } from "./dom.js";

/** @typedef {import("./camera.js").Camera} Camera */

const RADIANS_PER_PIXEL = 0.008;
/** A wheel that scrolls so many pixels halves or doubles the scale. */
const PIXELS_PER_DOUBLING = 400;
/** For a wheel that counts in lines. */
const PIXELS_PER_LINE = 33;

/**
 * @param {string} title @param {{ canvas: HTMLCanvasElement, camera: Camera }} view
 * @param {() => void} draw @param {string} note @param {HTMLElement[]} controls
 */
export function sceneCard(title, { canvas, camera }, draw, note, ...controls) {
  canvas.ariaLabel = note;
  keepDrawn(canvas, draw);
  moveOnDrag(canvas, camera, draw);
  zoomOnWheel(canvas, camera, draw);
  const bar = element("div", "bar", element("h2", "", title), viewTools(camera, draw));
  const hint = camera.isFlat ? "Drag to move" : "Drag to turn, with Shift to move";
  const caption = element(
    "p",
    "note",
    note,
    element("span", "hint", ` ${hint}, and scroll to zoom.`),
  );
  return element("section", "card", bar, canvas, ...controls, caption);
}

/** @param {HTMLCanvasElement} canvas @param {Camera} camera @param {() => void} draw */
function moveOnDrag(canvas, camera, draw) {
  let last = [0, 0];
  canvas.addEventListener("pointerdown", (event) => {
    last = [event.clientX, event.clientY];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    const right = event.clientX - last[0];
    const down = event.clientY - last[1];
    last = [event.clientX, event.clientY];
    if (camera.isFlat || event.shiftKey || event.buttons > 1) camera.pan([right, down]);
    else camera.turn(-right * RADIANS_PER_PIXEL, down * RADIANS_PER_PIXEL);
    draw();
  });
  canvas.addEventListener("dblclick", () => {
    camera.reset();
    draw();
  });
}

/** @param {HTMLCanvasElement} canvas @param {Camera} camera @param {() => void} draw */
function zoomOnWheel(canvas, camera, draw) {
  const zoom = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    const pixels =
      event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE);
    camera.magnify(2 ** (-pixels / PIXELS_PER_DOUBLING), pixelIn(canvas, event));
    draw();
  };
  canvas.addEventListener("wheel", zoom, { passive: false });
}

/** @param {Camera} camera @param {() => void} draw */
function viewTools(camera, draw) {
  const redrawn = (/** @type {() => void} */ change) => () => {
    change();
    draw();
  };
  const upright = button(
    `${"xyz"[camera.upAxis]} is up`,
    redrawn(() => {
      camera.upAxis = 3 - camera.upAxis;
      upright.textContent = `${"xyz"[camera.upAxis]} is up`;
    }),
  );
  upright.hidden = camera.isFlat;
  return element(
    "div",
    "tools",
    upright,
    signButton(
      "−",
      "Zoom out",
      redrawn(() => camera.magnify(Math.SQRT1_2)),
    ),
    signButton(
      "+",
      "Zoom in",
      redrawn(() => camera.magnify(Math.SQRT2)),
    ),
    button(
      "Reset view",
      redrawn(() => camera.reset()),
    ),
  );
}
