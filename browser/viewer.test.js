// The live page as a user meets it.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { RowHistory } from "../crates/evenstep/src/live/viewer/page/scripts/history.js";
import { Playhead } from "../crates/evenstep/src/live/viewer/page/scripts/playhead.js";
import { blended } from "../crates/evenstep/src/live/viewer/page/scripts/scene.js";
import { colouredPixels, drag, open, picture, settled } from "./chromium.js";
import {
  browser,
  button,
  folder,
  news,
  reaches,
  reading,
  shownTick,
  until,
  watch,
} from "./workshop.js";

const HOSTILE = `<!--<script><img src=x onerror=alert(1)>&amp;"'.toml`;
const KNOBS = `run = { dt = 0.01, duration = 0.5, record = ["x", "doubled", "tripled"] }
parameters.gain = { value = 1, min = 0, max = 10 }
inputs.push.default = 0
system.equations = """
x'' = -25 * x
x(0) = 1
doubled = 2 * gain
tripled = 3 * push
"""`;
/** Its ticks are slow, and its periodic box holds the view still. */
const DRIFT = `run = { dt = 0.5, duration = 100 }
space = { dimensions = 2, periodic = [10, 10] }
[[particles]]
name = "puck"
mass = 1
table = """
x y vx vy
1 5 1  0
"""`;

for (const name of ["knobs.toml", HOSTILE]) writeFileSync(join(folder, name), KNOBS);
writeFileSync(join(folder, "drift.toml"), DRIFT);

test("plots scroll, can be read when paused, and fit a phone", () =>
  watch(["knobs.toml", "--forever"], async (page) => {
    const canvas = page.getByRole("img", { name: "x against t" });
    await until(async () => (await colouredPixels(canvas)) > 100);
    const earlier = await picture(canvas);
    await until(async () => (await picture(canvas)) !== earlier);
    // Once the window is full, its left end leaves the start behind.
    const pointAtStart = async () => {
      await canvas.hover({ position: { x: 64, y: 40 } });
      const rows = await page.locator(".tip:visible div").allTextContents();
      return rows.map((row) => Number(row.slice(1).replace("−", "-")));
    };
    await until(async () => (await pointAtStart())[0] > 0.3);
    await button(page, "Pause").click();
    await reaches(page, "paused");
    const [t, x] = await pointAtStart();
    assert.ok(Math.abs(x - Math.cos(5 * t)) < 0.1, `${t}, ${x}`);
    assert.ok((await colouredPixels(page.locator(".timing canvas"))) > 0);
    assert.doesNotMatch(await page.locator("body").innerText(), /NaN|undefined|Infinity/);
    await page.setViewportSize({ width: 360, height: 700 });
    await settled(page);
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360);
  }));

test("a step is one tick, and the space bar resumes and pauses", () =>
  watch(["knobs.toml", "--forever", "--paused"], async (page) => {
    await reaches(page, "paused");
    assert.equal(await shownTick(page), 0);
    for (const tick of [1, 2]) {
      await button(page, "Step").click();
      await until(async () => (await shownTick(page)) >= tick);
      assert.equal((await news(page)).tick, tick);
    }
    assert.equal(await page.locator(".clock").textContent(), "t = 0.02");
    await button(page, "Step").blur();
    await page.keyboard.press("Space");
    await until(async () => (await shownTick(page)) > 10);
    await page.keyboard.press("Space");
    await reaches(page, "paused");
    const paused = await shownTick(page);
    await button(page, "Step").click();
    await until(async () => (await shownTick(page)) > paused);
    const { state, tick } = await news(page);
    assert.deepEqual([state, tick], ["paused", paused + 1]);
  }));

test("a scene moves between its ticks", () =>
  watch(["drift.toml"], async (page) => {
    const pictures = new Set();
    const stage = page.locator(".stage");
    // Without blending there would be a picture for each tick, and no more.
    await until(async () => pictures.add(await picture(stage)).size > (await news(page)).tick + 8);
  }));

test("a cloth is drawn, turns, and falls", () =>
  watch(["drape.toml", "--paused", "--forever"], async (page) => {
    const stage = page.locator(".stage");
    await until(async () => (await colouredPixels(stage)) > 1000);
    const first = await picture(stage);
    await drag(stage, [0.5, 0.5], [0.6, 0.6]);
    const turned = await picture(stage);
    assert.notEqual(turned, first);
    await button(page, "Resume").click();
    await until(async () => (await picture(stage)) !== turned);
  }));

test("sliders change a parameter and an input, and other pages follow", () =>
  watch(["knobs.toml", "--forever"], async (page) => {
    const other = await open(browser, page.url());
    const gain = page.getByRole("slider", { name: "gain" });
    assert.deepEqual(await gain.evaluate(({ min, max }) => [min, max]), ["0", "10"]);
    await drag(gain, [0.15, 0.5], [1.2, 0.5]);
    await until(async () => (await reading(page, "doubled")) === 20);
    await page.getByRole("slider", { name: "push" }).fill("-0.5");
    await until(async () => (await reading(page, "tripled")) === -1.5);
    // The field goes beyond the slider's ends, which then make room.
    await page.getByRole("textbox", { name: "push" }).fill("40");
    await page.keyboard.press("Enter");
    await until(async () => (await reading(page, "tripled")) === 120);
    const followed = other.page.getByRole("slider", { name: "push" });
    await until(async () => (await followed.inputValue()) === "40");
    await other.page.close();
  }));

test("a refused value is explained, and put back", () =>
  watch(
    ["knobs.toml", "--forever"],
    async (page) => {
      const field = page.getByRole("textbox", { name: "gain" });
      const alert = page.getByRole("alert");
      await field.fill("11");
      await field.press("Enter");
      assert.match(await alert.textContent(), /gain/);
      assert.equal(await field.inputValue(), "1");
      assert.equal(await page.getByRole("slider", { name: "gain" }).inputValue(), "1");
      assert.equal(await reading(page, "doubled"), 2);
      await field.fill("2");
      await field.press("Enter");
      await alert.waitFor({ state: "hidden" });
    },
    /status of 4\d\d/,
  ));

test("without a token, or with a wrong one, the page shows nothing of the run", () =>
  watch(
    ["knobs.toml", "--forever"],
    async (page) => {
      const { origin } = new URL(page.url());
      for (const query of ["", "?token=0123", "?token=ω"]) {
        await page.goto(`${origin}/${query}`);
        await page.getByText("needs the run's token").waitFor();
        assert.doesNotMatch(await page.content(), /knobs|doubled/);
      }
    },
    /status of 403/,
  ));

test("at the address for sharing, the page only shows", () =>
  watch(["knobs.toml", "--forever"], async (page, _, shared) => {
    const posts = [];
    page.on("request", (request) => request.method() === "POST" && posts.push(request));
    await page.goto(shared);
    await reaches(page, "running");
    assert.match(await page.getByRole("status").textContent(), /Watch only/);
    assert.equal(
      await page.locator(".settings input:enabled, .transport :is(button, select):enabled").count(),
      0,
    );
    await page.keyboard.press("Space");
    const tick = await shownTick(page);
    await until(async () => (await shownTick(page)) > tick + 10);
    assert.deepEqual(posts, []);
  }));

test("a file's name stays text", () =>
  watch([HOSTILE, "--paused"], async (page) => {
    assert.equal(await page.locator("h1").textContent(), HOSTILE);
    assert.equal(await page.locator("img").count(), 0);
  }));

test("so do signals, settings, notes and refusals, whatever the program sends", () =>
  watch(
    ["knobs.toml", "--paused"],
    async (page) => {
      const alter = (path, change) =>
        page.route(
          (url) => url.pathname === path,
          async (route) =>
            route.fulfill({ json: { ...(await (await route.fetch()).json()), ...change } }),
        );
      const parameters = [{ name: HOSTILE, min: null, max: null }];
      await alter("/model", { method: HOSTILE, signals: [HOSTILE], inputs: [HOSTILE], parameters });
      await alter("/frame", { notes: [HOSTILE] });
      await page.route("**/change", (route) =>
        route.fulfill({ status: 400, json: { error: HOSTILE, help: HOSTILE } }),
      );
      await page.reload();
      await page.locator(".notes").waitFor();
      await page.locator(".settings").getByRole("slider").last().fill("2");
      for (const part of [
        ".subtitle",
        ".chart h2",
        ".name",
        ".notes p",
        ".setting .notice:visible",
      ])
        assert.ok((await page.locator(part).first().textContent()).includes(HOSTILE), part);
      assert.equal(await page.locator("img").count(), 0);
      await page.unrouteAll({ behavior: "ignoreErrors" });
    },
    /status of 400/,
  ));

for (const [how, words, end] of [
  ["at its duration", [], () => {}],
  ["by an interrupt", ["--forever"], (run) => run.kill("SIGINT")],
]) {
  test(`a run that ends ${how} leaves its picture, and the page stops asking`, () =>
    watch(
      ["knobs.toml", "--paused", ...words],
      async (page, run) => {
        const canvas = page.getByRole("img", { name: "x against t" });
        // The run ends a moment before the program says that it will exit.
        const lastNews = page.waitForResponse(
          async (answer) => answer.url().includes("/frame") && (await answer.json()).is_last,
        );
        await button(page, "Resume").click();
        await until(async () => (await colouredPixels(canvas)) > 20);
        end(run);
        await lastNews;
        await page.getByRole("status").getByText("has ended").waitFor();
        const requests = [];
        page.on("request", (request) => requests.push(request.url()));
        await page.waitForTimeout(1200);
        assert.deepEqual(requests, []);
        await reaches(page, "ended");
        assert.ok((await colouredPixels(canvas)) > 20);
        assert.ok(await button(page, "Step").isDisabled());
      },
      /net::ERR_(CONNECTION|EMPTY_RESPONSE|CONTENT_LENGTH|SOCKET)/,
    ));
}

test("a particle that wraps around is not blended", () => {
  const positions = (xs) => xs.map((x) => [x, 0, 0]);
  const at = (part) => blended(positions([1, 9.5]), positions([2, 0.5]), part, [10, null, null]);
  assert.deepEqual(at(0.25), positions([1.25, 9.5]));
  assert.deepEqual(at(0.75), positions([1.75, 0.5]));
});

test("the playhead moves evenly, though polls find the ticks unevenly", () => {
  for (const dt of [0.001, 0.05, 0.5]) {
    const playhead = new Playhead({ dt, speed: 1 });
    for (let frame = 0; frame < 1200; frame++) {
      const wall = frame / 60;
      const before = playhead.time;
      if (frame % 2 === 0) playhead.hear(Math.floor(wall / dt) * dt, true, wall);
      playhead.advance(wall);
      const pace = (playhead.time - before) * 60;
      assert.ok(wall < 4 || Math.abs(pace - 1) < 0.1, `dt ${dt}: pace ${pace} at ${wall}`);
    }
    playhead.hear(playhead.newest, false, 20);
    for (let frame = 1200; frame < 1260; frame++) playhead.advance(frame / 60);
    assert.equal(playhead.time, playhead.newest);
  }
});

test("a long history keeps its newest rows, with their peaks and gaps", () => {
  const rows = new RowHistory(1);
  const value = (t) => (t === 195_003 ? 7 : t > 197_000 && t < 198_000 ? null : 0);
  for (let t = 0; t < 200_000; t++) rows.add([t, value(t)]);
  const { xs, ys } = rows.thinned(0, 190_000, 10_000, 100);
  assert.ok(rows.length < 150_000 && rows.times[1] === 1 && xs.length <= 202);
  assert.deepEqual([xs[0], xs[ys.indexOf(7)], xs.includes(NaN)], [190_000, 195_003, true]);
});
