// A view of a box with no perspective, so that equal lengths look equal at any depth.

import { clamp } from "./numbers.js";
import { AXES, cross, dot, minus, widthOf } from "./scenery.js";

const FIRST_YAW = 0.5;
const FIRST_PITCH = 0.35;
const LEAST_MAGNIFICATION = 1 / 16;
const MOST_MAGNIFICATION = 1000;

export class Camera {
  /** @param {import("./types.js").Range[]} box @param {boolean} isFlat @param {number} upAxis */
  constructor(box, isFlat, upAxis) {
    this.box = box;
    this.isFlat = isFlat;
    this.upAxis = upAxis;
    this.yaw = FIRST_YAW;
    this.pitch = FIRST_PITCH;
    this.magnification = 1;
    /** Of the box's middle from the canvas's, in pixels. */
    this.offset = [0, 0];
    /** To the right, upward and toward the viewer. */
    this.basis = [
      [1, 0, 0],
      [0, 1, 0],
      [0, 0, 1],
    ];
    /** Pixels in a unit of length. */
    this.scale = 1;
    this.centre = [0, 0];
    this.middle = [0, 0, 0];
    this.depth = 1;
  }

  /** @param {number} yaw @param {number} pitch In radians. */
  turn(yaw, pitch) {
    this.yaw += yaw;
    this.pitch = clamp(this.pitch + pitch, -Math.PI / 2, Math.PI / 2);
  }

  /** @param {number[]} pixels */
  pan(pixels) {
    this.offset = this.offset.map((at, axis) => at + pixels[axis]);
  }

  /** @param {number} factor @param {number[]} [about] The pixel that stays still. By default the canvas's middle. */
  magnify(factor, about = this.centre.map((at, axis) => at - this.offset[axis])) {
    const before = this.magnification;
    this.magnification = clamp(before * factor, LEAST_MAGNIFICATION, MOST_MAGNIFICATION);
    this.pan(about.map((at, axis) => (this.centre[axis] - at) * (this.magnification / before - 1)));
  }

  reset() {
    this.yaw = FIRST_YAW;
    this.pitch = FIRST_PITCH;
    this.magnification = 1;
    this.offset = [0, 0];
  }

  /** Fits the box in a canvas. @param {number} width @param {number} height */
  aim(width, height) {
    const { yaw, pitch, box, isFlat } = this;
    const sides = box.map(([low, high]) => high - low);
    let [wide, tall] = sides;
    if (!isFlat) {
      const upright = (/** @type {number[]} */ [x, y, z]) =>
        this.upAxis === 2 ? [x, y, z] : [x, z, -y];
      const right = upright([Math.cos(yaw), Math.sin(yaw), 0]);
      const toward = upright([
        Math.sin(yaw) * Math.cos(pitch),
        -Math.cos(yaw) * Math.cos(pitch),
        Math.sin(pitch),
      ]);
      this.basis = [right, cross(toward, right), toward];
      // These hold at any yaw, so that the scene keeps its size as it spins.
      wide = Math.hypot(...AXES.filter((axis) => axis !== this.upAxis).map((axis) => sides[axis]));
      tall = sides[this.upAxis] * Math.cos(pitch) + wide * Math.abs(Math.sin(pitch));
    }
    this.scale = 0.96 * this.magnification * Math.min(width / wide, height / tall);
    this.centre = [width / 2 + this.offset[0], height / 2 + this.offset[1]];
    this.middle = box.map(([low, high]) => low / 2 + high / 2);
    this.depth = widthOf(box);
  }

  /** Its pixel, and its nearness: about −0.5 at the back of the box and 0.5 at the front. @param {number[]} point */
  project(point) {
    const [right, up, toward] = this.basis;
    const offset = minus(point, this.middle);
    return [
      this.centre[0] + this.scale * dot(offset, right),
      this.centre[1] - this.scale * dot(offset, up),
      this.isFlat ? 0 : dot(offset, toward) / this.depth,
    ];
  }
}
