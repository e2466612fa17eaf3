// The particles' card, blended between the frames that arrive.

import { stageCard } from "../../../../../../evenstep-report/src/page/scripts/animation.js";
import { clamp } from "../../../../../../evenstep-report/src/page/scripts/numbers.js";
import { Stage, positionsOf } from "../../../../../../evenstep-report/src/page/scripts/stage.js";
import { marksAt } from "../../../../../../evenstep-report/src/page/scripts/turning.js";
import { Framing } from "./framing.js";
import { Playhead } from "./playhead.js";
import { withCommas } from "./words.js";

/** A hidden tab draws nothing, so frames would pile up. */
const MOST_FRAMES_AHEAD = 24;

export class Scene {
  /** @param {import("./types.js").Model} model @param {import("./types.js").AnimationData} data */
  constructor(model, data) {
    this.model = model;
    this.framing = new Framing(data);
    this.stage = new Stage(data, this.framing.box);
    this.playhead = new Playhead(model);
    /** The last one that the playhead passed, and those ahead of it. */
    this.frames = [momentOf(data.frames[0], { time: data.frames[0].time, marks: [] }, data.isFlat)];
    /** @type {number[][][]} */
    this.trail = [];
    this.isStale = false;
    this.isInView = true;
    this.wall = 0;

    const shown = data.radii.length;
    const all = withCommas(model.particles);
    const count = shown < model.particles ? `A sample of ${withCommas(shown)} of ${all}` : all;
    const note = `${count} ${model.particles === 1 ? "particle" : "particles"}.`;
    this.card = stageCard(this.stage, () => this.draw(), note);
    this.card.classList.add("scene");
    new IntersectionObserver((entries) => {
      this.isInView = entries[entries.length - 1].isIntersecting;
      if (this.isInView) this.draw();
    }).observe(this.stage.canvas);
  }

  restart() {
    this.playhead = new Playhead(this.model);
    this.trail = [];
  }

  /** Shows the radii and the obstacles that other parameters give. @param {import("./types.js").AnimationData} data */
  updateScenery(data) {
    if (data.radii.length !== this.stage.data.radii.length) return;
    this.stage.updateScenery(data);
    this.framing.see(this.frames[0].positions, performance.now() / 1000);
    this.isStale = true;
  }

  /** @param {import("./types.js").News} news @param {boolean} isRunning @param {number} wall */
  hear({ frame }, isRunning, wall) {
    const { frames, playhead } = this;
    if (frame && frame.time !== playhead.newest) {
      const moment = momentOf(frame, frames[frames.length - 1], this.stage.data.isFlat);
      const { positions } = moment;
      if (positions.length !== this.stage.data.radii.length) return;
      // The model's own frame may be long past.
      if (!(frame.time > playhead.newest)) {
        frames.length = 0;
        this.framing.startAt(positions);
        this.stage.reframe(this.framing.box);
      }
      frames.push(moment);
      if (frames.length > MOST_FRAMES_AHEAD) frames.shift();
      this.framing.see(positions, wall);
      this.isStale = true;
    }
    playhead.hear(frame?.time ?? playhead.newest, isRunning, wall);
  }

  /** Says whether there may be more to draw. @param {number} wall In seconds. */
  animate(wall) {
    const { frames, framing, playhead, stage, trail } = this;
    const isGliding = framing.glide(clamp(wall - this.wall, 0, 0.25));
    this.wall = wall;
    if (isGliding) stage.reframe(framing.box);
    const hasChanged = playhead.advance(wall) || isGliding || this.isStale;
    for (; frames.length > 1 && frames[1].time <= playhead.time; frames.shift()) {
      trail.push(frames[0].positions);
      if (trail.length > stage.trailLength) trail.shift();
    }
    if (hasChanged && this.isInView) this.draw();
    this.isStale = false;
    return isGliding || playhead.time < playhead.newest;
  }

  draw() {
    const [from, to] = this.frames;
    const { stage } = this;
    const part = to ? clamp((this.playhead.time - from.time) / (to.time - from.time), 0, 1) : 0;
    const { periods } = stage.data;
    if (!(part > 0)) return stage.draw(from, this.trail);
    const poses = to.poses?.map((end, obstacle) =>
      end.map((at, index) => part * at + (1 - part) * (from.poses?.[obstacle][index] ?? 0)),
    );
    stage.draw(
      { positions: blended(from.positions, to.positions, part, periods), marks: from.marks, poses },
      this.trail,
    );
  }
}

/**
 * @param {import("../../../../../../evenstep-report/src/page/scripts/types.js").Frame} frame
 * @param {{ time: number, marks: number[][] }} before @param {boolean} isFlat
 */
function momentOf(frame, before, isFlat) {
  return {
    time: frame.time,
    positions: positionsOf(frame),
    marks: marksAt(frame, before, isFlat),
    poses: frame.poses,
  };
}

/**
 * A particle that wraps around a periodic box, or is out of a frame, is where it is in the nearer.
 * @param {number[][]} from @param {number[][]} to @param {number} part
 * @param {(number | null)[]} periods
 */
export function blended(from, to, part, periods) {
  const limits = periods.map((period) => (period ?? Infinity) / 2);
  return from.map((start, id) => {
    const end = to[id];
    const isSmooth = limits.every((limit, axis) => Math.abs(end[axis] - start[axis]) <= limit);
    if (!isSmooth) return part < 0.5 ? start : end;
    return start.map((at, axis) => at + part * (end[axis] - at));
  });
}
