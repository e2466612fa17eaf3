// The card of a report's particles or drawing, which plays, pauses and scrubs.

import { button, cleared, element, keepDrawn, seriesInk } from "./dom.js";
import { sceneCard } from "./navigation.js";
import { doublesOf, extentOf, rounded } from "./numbers.js";
import { AXES, viewBox, widthOf } from "./scenery.js";
import { Sketch, bareScene, outermostPoints } from "./sketch.js";
import { Stage, positionsOf } from "./stage.js";
import { marksAt } from "./turning.js";

const FRAMES_PER_SECOND = 25;
const LONGEST_SECONDS = 25;
/** A drawing that lasts between so many seconds plays in real time. */
const REAL_TIME = [2, 60];
/** A drawing that grows this many times wider has blown up, and the view is of its start. */
const BLOWN_UP = 1e4;
const EARLY_GROWTH = 4;

/** @param {import("./types.js").AnimationData} data */
export function animationCard(data) {
  const stage = new Stage({ ...data }, viewBox(data));
  /** The one that the stage has. @type {import("./types.js").Scenery} */
  let scenery = data;
  /** Of the frames so far. @type {{ time: number, marks: number[][] }[]} */
  const turns = [{ time: data.frames[0].time, marks: [] }];
  const show = (/** @type {number} */ frame) => {
    for (const next of data.frames.slice(turns.length - 1, frame + 1)) {
      turns.push({ time: next.time, marks: marksAt(next, turns[turns.length - 1], data.isFlat) });
    }
    const change = data.changes.filter(({ time }) => time <= data.frames[frame].time).pop();
    if (scenery !== (change?.scenery ?? data)) {
      scenery = change?.scenery ?? data;
      stage.updateScenery(scenery);
    }
    const trail = data.frames.slice(Math.max(0, frame - stage.trailLength), frame);
    const positions = positionsOf(data.frames[frame]);
    const { poses } = data.frames[frame];
    stage.draw({ positions, poses, marks: turns[frame + 1].marks }, trail.map(positionsOf));
  };
  const { draw, controls } = player(stage.canvas, data.frames, show);
  return stageCard(stage, draw, data.note, controls);
}

/** @param {import("./types.js").FilmData} film */
export function filmCard({ drawing, numbers, width, note }) {
  const all = doublesOf(numbers);
  const stills = Array.from({ length: all.length / width }, (_, frame) => ({
    time: all[frame * width],
    numbers: all.subarray(frame * width + 1, (frame + 1) * width),
  }));
  const sketch = new Sketch(drawing, viewBox(bareScene(boundsOfFilm(drawing, stills))));
  const show = (/** @type {number} */ frame) => sketch.draw(stills[frame], stills.slice(0, frame));
  const duration = stills[stills.length - 1].time - stills[0].time;
  const isRealTime = duration >= REAL_TIME[0] && duration <= REAL_TIME[1];
  const { draw, controls } = player(sketch.canvas, stills, show, isRealTime ? duration : undefined);
  return sceneCard("Drawing", sketch, draw, note, controls);
}

/** @param {import("./types.js").DrawingData} drawing @param {import("./sketch.js").Still[]} stills */
function boundsOfFilm(drawing, stills) {
  const each = stills.map((still) => {
    const points = outermostPoints(drawing, still);
    return AXES.map((axis) => extentOf([points.map((point) => point[axis])]));
  });
  const drawn = each.filter((bounds) => Number.isFinite(widthOf(bounds)));
  const first = widthOf(drawn[0] ?? []);
  if (first > 0 && drawn.some((bounds) => widthOf(bounds) > BLOWN_UP * first))
    drawn.length = drawn.findIndex((bounds) => widthOf(bounds) > EARLY_GROWTH * first);
  return AXES.map((axis) => extentOf(drawn.length ? drawn.map((bounds) => bounds[axis]) : [[0]]));
}

/**
 * A stage with its tools and its legend. The live page has one too.
 * @param {Stage} stage @param {() => void} draw @param {string} note @param {HTMLElement[]} controls
 */
export function stageCard(stage, draw, note, ...controls) {
  const { data, keyedGroups } = stage;
  const keys = keyedGroups.map((number) => groupKey(data.groups[number], number));
  const legend = data.groups.length > 1 && keys.length ? [element("div", "legend", ...keys)] : [];
  return sceneCard("Particles", stage, draw, note, ...controls, ...legend);
}

/**
 * The controls that choose a frame to `show`, and what draws the chosen one again.
 * @param {HTMLCanvasElement} canvas @param {{ time: number }[]} frames @param {(frame: number) => void} show
 * @param {number} [seconds] In which they all play.
 */
function player(
  canvas,
  frames,
  show,
  seconds = Math.min(frames.length / FRAMES_PER_SECOND, LONGEST_SECONDS),
) {
  const slider = element("input");
  Object.assign(slider, { type: "range", max: frames.length - 1, value: 0, ariaLabel: "Frame" });
  const clock = element("output");
  clock.ariaLive = "off";
  const draw = () => {
    show(slider.valueAsNumber);
    clock.value = `t = ${rounded(frames[slider.valueAsNumber].time, 5)}`;
  };
  const play = playButton(canvas, slider, draw, seconds);
  return { draw, controls: element("div", "bar controls", play, slider, clock) };
}

/** @param {HTMLCanvasElement} canvas @param {HTMLInputElement} slider @param {() => void} draw @param {number} seconds */
function playButton(canvas, slider, draw, seconds) {
  const count = Number(slider.max) + 1;
  const rate = count / seconds / 1000;
  let request = 0;
  const pause = () => {
    cancelAnimationFrame(request);
    request = 0;
    toggle.textContent = "Play";
  };
  const play = () => {
    const began = performance.now();
    const first = slider.valueAsNumber;
    const advance = () => {
      const frame = Math.floor(first + (performance.now() - began) * rate) % count;
      // Drawing what has scrolled away would only slow the charts.
      if (frame !== slider.valueAsNumber && canvas.getBoundingClientRect().bottom > 0) {
        slider.valueAsNumber = frame;
        draw();
      }
      request = requestAnimationFrame(advance);
    };
    toggle.textContent = "Pause";
    request = requestAnimationFrame(advance);
  };
  const toggle = button("Play", () => (request ? pause() : play()));
  toggle.className = "play";
  toggle.disabled = count < 2;
  slider.addEventListener("input", () => {
    pause();
    draw();
  });
  if (count > 1 && !matchMedia("(prefers-reduced-motion: reduce)").matches) play();
  return toggle;
}

/** @param {{ name: string }} group @param {number} number */
function groupKey({ name }, number) {
  const sample = element("canvas");
  keepDrawn(sample, () => {
    const context = cleared(sample);
    context.fillStyle = seriesInk(number);
    context.arc(20, 6, 5, 0, 2 * Math.PI);
    context.fill();
  });
  return element("span", "", sample, name || `group ${number + 1}`);
}
