// Lays the live page out, and passes the run's news to its parts.

import { element } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { Banner } from "./banner.js";
import { Changes } from "./changes.js";
import { Feed } from "./feed.js";
import { LiveSketch } from "./live_sketch.js";
import { MetricsCard, TunedCard } from "./results.js";
import { Scene } from "./scene.js";
import { Slider } from "./slider.js";
import { Strips } from "./strips.js";
import { TimingCard } from "./timing.js";
import { asSentence } from "./words.js";

/** @typedef {import("./types.js").News} News */

/** In seconds. Numbers that change more often cannot be read. */
const READING_INTERVAL = 0.15;
/** What is slow to draw is drawn less often, so as to leave the run some of the processor. */
const DRAWING_SHARE = 0.4;
/** In milliseconds. One stalled frame should not hold up the next for long. */
const LONGEST_REST = 200;

class Viewer {
  /** @param {import("./types.js").Model} model @param {Feed} feed */
  constructor(model, feed) {
    this.model = model;
    this.feed = feed;
    // A queue each, so that neither a pause nor an input waits for the model to compile.
    const queue = () => new Changes(feed.token, () => feed.hurry());
    const ofParameters = queue();
    const ofInputs = queue();
    this.banner = new Banner(model, queue(), ofParameters);
    this.parameters = model.parameters.map((each) => new Slider("parameter", each, ofParameters));
    this.inputs = model.inputs.map(
      (name) => new Slider("input", { name, min: null, max: null }, ofInputs),
    );
    this.strips = new Strips(model);
    this.scene = model.scene && new Scene(model, model.scene);
    const picture = this.scene ?? (model.drawing && new LiveSketch(model, model.drawing));
    this.moving = picture ? [picture, this.strips] : [this.strips];
    this.metrics = new MetricsCard(model.metrics);
    this.tuned = new TunedCard();
    this.timing = new TimingCard();
    this.settings = element(
      "fieldset",
      "card settings",
      ...sliderGroup("Inputs", this.inputs),
      ...sliderGroup("Parameters", this.parameters),
    );
    this.settings.hidden = this.inputs.length + this.parameters.length === 0;
    this.notes = element("section", "card notes");
    this.notes.hidden = true;
    this.noted = "";
    /** @type {News | undefined} */
    this.news = undefined;
    this.readAt = -Infinity;
    this.isAnimating = false;

    document.title = `${model.title}: live`;
    document.body.append(
      this.banner.header,
      element(
        "main",
        "",
        element("div", "column", picture?.card ?? "", this.strips.cards),
        element(
          "div",
          "column side",
          this.settings,
          this.metrics.card,
          this.tuned.card,
          this.timing.card,
          this.notes,
        ),
      ),
    );
    feed.onSilence = () => this.showSilence();
    if (!model.may_change) this.lock();
  }

  /** @param {News} news */
  hear(news) {
    const wall = performance.now() / 1000;
    const before = this.news;
    const isRunning = news.state === "running" || news.state === "waiting";
    const hasTicked = news.tick !== before?.tick;
    const isNewRun = before !== undefined && news.run !== before.run;
    this.news = news;
    this.model.speed = news.speed;
    if (isNewRun) {
      this.metrics.restart();
      this.moving.forEach((part) => part.restart(before.failure !== null));
    }
    if (isNewRun || news.changes !== (before?.changes ?? 0)) this.updateScenery();
    this.moving.forEach((part) => part.hear(news, isRunning, wall));
    this.parameters.forEach((slider, index) => slider.hear(news.parameters[index], hasTicked));
    this.inputs.forEach((slider, index) => slider.hear(news.inputs[index], hasTicked));
    if (!isRunning || this.banner.isPaused || wall - this.readAt >= READING_INTERVAL) {
      this.readAt = wall;
      this.showReadings(news);
    }
    if (!this.isAnimating) this.animate();
  }

  /** @param {News} news */
  showReadings(news) {
    this.banner.show(news);
    this.explain(news);
    this.strips.showLatest();
    this.metrics.show(news);
    this.tuned.show(news);
    this.timing.show(news);
    if (news.notes.join("\n") === this.noted) return;
    this.noted = news.notes.join("\n");
    this.notes.hidden = news.notes.length === 0;
    this.notes.replaceChildren(
      element("h2", "", "Notes"),
      ...news.notes.map((note) => element("p", "", ...asSentence(note))),
    );
  }

  /** Says why the run has ended, and what can be done. @param {News} news */
  explain({ state, failure, is_last }) {
    const canRestart = this.model.stays && this.model.may_change && !is_last;
    if (failure && state === "ended") {
      const next = canRestart ? ["You can change a value, and press Restart."] : [];
      this.banner.say(
        [`The run failed: ${failure.error}`, failure.help ?? "", ...next].filter(Boolean),
        "bad",
      );
    } else if (state === "ended")
      this.banner.say([
        "The run has ended.",
        canRestart
          ? "Restart runs it again, with the values as they are now."
          : "This is its last picture.",
      ]);
    else if (this.model.may_change) this.banner.say([]);
    else
      this.banner.say([
        "Watch only. To steer the run, open the first address that the program printed.",
      ]);
  }

  showSilence() {
    this.readAt = -Infinity;
    this.banner.showState("not answering");
    this.banner.say(
      [
        "The program is not answering. It may be suspended, out of reach or gone. The page keeps trying.",
      ],
      "bad",
    );
    if (this.news) for (const part of this.moving) part.hear({ ...this.news, rows: [] }, false, 0);
  }

  /** Asks for the scene that the present parameters give. */
  async updateScenery() {
    const { scene, news } = this;
    const model = scene && (await this.feed.get("/model"));
    // The answer to a later change may have come first.
    if (model?.scene && this.news?.changes === news?.changes) scene?.updateScenery(model.scene);
  }

  /** Draws at the display's rate, until nothing moves. */
  animate() {
    this.isAnimating = true;
    requestAnimationFrame((milliseconds) => {
      const began = performance.now();
      const news = this.news;
      const isMoving = this.moving.map((part) => part.animate(milliseconds / 1000)).includes(true);
      const next = () => {
        this.isAnimating = false;
        if (isMoving || this.news !== news) this.animate();
      };
      // This runs once the browser has painted, which is most of the cost.
      setTimeout(() => {
        const rest = (performance.now() - began) * (1 / DRAWING_SHARE - 1);
        setTimeout(next, Math.min(rest, LONGEST_REST));
      });
    });
  }

  /** The program has gone. */
  end() {
    if (this.news) this.hear({ ...this.news, state: "ended", is_last: true, rows: [] });
    this.lock();
  }

  lock() {
    this.banner.buttons.disabled = this.settings.disabled = true;
  }
}

/** @param {string} title @param {Slider[]} sliders */
function sliderGroup(title, sliders) {
  return sliders.length ? [element("h2", "", title), ...sliders.map(({ row }) => row)] : [];
}

async function watchRun() {
  const feed = new Feed(new URLSearchParams(location.search).get("token") ?? "");
  const model = await feed.get("/model");
  if (!model) {
    const reason =
      "This page needs the run's token. Open the whole address that the program printed.";
    return document.body.append(element("p", "notice over", reason));
  }
  const viewer = new Viewer(model, feed);
  await feed.follow((news) => viewer.hear(news));
  viewer.end();
}

watchRun();
