// Reports as a reader meets them.

import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { colouredPixels, drag, open, picture, settled } from "./chromium.js";
import { browser, folder, ranges, visit, write } from "./workshop.js";

/** Commands whose pages get the checks that every page must pass, with their exit statuses. */
const PAGES = [
  { command: "run spring.toml", verdict: "finished", status: 0 },
  { command: "run spring.toml --steps 0", verdict: "finished", status: 0 },
  { command: "run spring.toml --dt 1.5 --steps 2000", verdict: "failed", status: 1 },
  { command: "run extremes.toml", verdict: "finished", status: 0 },
  { command: "run quadrotor.toml", verdict: "finished", status: 0 },
  { command: "run arm.toml", verdict: "finished", status: 0 },
  { command: "run outer-solar-system.toml", verdict: "finished", status: 0 },
  { command: "run cradle.toml", verdict: "finished", status: 0 },
  { command: "run cloth.toml --dt 0.01", verdict: "failed", status: 1 },
  { command: "run drape.toml --steps 5", verdict: "finished", status: 0 },
  { command: "run dam-break.toml --steps 20", verdict: "finished", status: 0 },
  { command: "check spring.toml", verdict: "inaccurate", status: 3 },
  { command: "check spring.toml --dt 1.5 --steps 2000", verdict: "unstable", status: 3 },
  { command: "check lorenz.toml --duration 100", verdict: "chaotic", status: 3 },
  { command: "check figure-eight.toml --dt 0.05", verdict: "trusted", status: 0 },
  { command: "compare spring.toml --methods euler,verlet --dts 0.05,0.5,1.1", status: 0 },
  {
    command: "sweep spring.toml --vary k=1:4000:60 --vary m=1,2,3 --steps 900",
    verdict: "finished",
    status: 0,
  },
  {
    command: "sweep spring.toml --vary k=1:3e3:20 --vary m=0.1:2:20:log --steps 900",
    verdict: "finished",
    status: 0,
  },
  {
    command: "sweep extremes.toml --vary k=normal(0,1) --samples 200",
    verdict: "finished",
    status: 0,
  },
  { command: "linearise motor.toml --trim --open volts", verdict: "stable", status: 0 },
  { command: "linearise cart-pole.toml --inputs force --outputs x,θ", status: 0 },
  { command: "fit decay.toml --free k", verdict: "fitted", status: 0 },
  { command: "compare kinetics.toml --methods rk4,radau3", status: 0 },
];

const EXTREMES = `run = { dt = 0.1, steps = 70 }
parameters.k = 1
system.equations = """
x' = 1
huge = 1.7e308 * sin(k * t)
tiny = 1e-300 * sin(t)
nearly = 1 + 1e-14 * t
constant = 3
"""`;

const DECAY = `run = { dt = 0.01, duration = 3 }
parameters.k = 2
inputs.log.file = "decay.csv"
system.equations = "x' = k*(1 - x)"
metrics.error = { rms = "x - log", at = "log" }`;

writeFileSync(join(folder, "extremes.toml"), EXTREMES);
writeFileSync(join(folder, "decay.toml"), DECAY);
writeFileSync(join(folder, "decay.csv"), "t,x\n0,0\n1,0.62\n2,0.88\n3,0.94\n");

for (const { command, verdict, status } of PAGES) {
  test(`${command} draws every chart, and fits a phone`, () =>
    visit(
      write(command.split(" "), status),
      async (page) => {
        assert.deepEqual(
          await page.locator(".verdict").allTextContents(),
          verdict ? [verdict] : [],
        );
        const canvases = await page.getByRole("img").all();
        assert.ok(canvases.length > 0);
        for (const canvas of canvases) {
          const label = await canvas.getAttribute("aria-label");
          assert.doesNotMatch(label, /NaN|Infinity/);
          assert.ok((await colouredPixels(canvas)) > 0, label);
        }
        await page.setViewportSize({ width: 360, height: 700 });
        await settled(page);
        assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360);
      },
      { reducedMotion: "reduce" },
    ));
}

test("charts over time zoom together, and reset", () =>
  visit(write(["run", "spring.toml"]), async (page) => {
    const [position, velocity, , portrait] = await page.locator(".plot [role=img]").all();
    const whole = await ranges(position);
    const wholePortrait = await ranges(portrait);
    assert.deepEqual(whole[1], [0, 11]);
    await drag(position, [0.4, 0.4], [0.45, 0.4]);
    const [heights, [start, end]] = await ranges(position);
    assert.ok(start > 2 && end < 6 && start < end);
    assert.notDeepEqual(heights, whole[0]);
    assert.deepEqual((await ranges(velocity))[1], [start, end]);
    assert.deepEqual(await ranges(portrait), wholePortrait);
    await page.getByRole("button", { name: "Reset", exact: true }).last().click();
    assert.deepEqual(await ranges(position), whole);
  }));

test("the pointer reads values, and the theme follows the reader's", () =>
  visit(write(["run", "spring.toml"]), async (page) => {
    await page.locator(".plot").first().hover();
    const rows = await page.locator(".tip:visible").first().locator("div").allTextContents();
    const [t, x] = rows.map((row) => Number(row.slice(1).replace("−", "-")));
    assert.ok(t > 4 && Math.abs(x - Math.cos(2 * t)) < 0.07, rows.join());
    const canvas = page.locator(".plot [role=img]").first();
    const light = await picture(canvas);
    await page.emulateMedia({ colorScheme: "dark" });
    await settled(page);
    assert.notEqual(await picture(canvas), light);
  }));

test("a legend hides a series, and a log axis refits", () => {
  const file = write(["run", "spring.toml"]);
  const series = (name, colour, points) => ({
    name,
    colour,
    style: "dots",
    points: Buffer.from(Float64Array.from(points).buffer).toString("base64"),
  });
  const edited = readFileSync(file, "utf8").replace(/(?<=id="report">)[^<]*/, (text) => {
    const report = JSON.parse(text);
    report.charts[0].y.isLog = true;
    report.charts[0].series = [
      series("coarse", 0, [0, 1, 11, 10]),
      series("fine", 1, [0, 1e-9, 11, 1e-8]),
    ];
    return JSON.stringify(report);
  });
  writeFileSync(file, edited);
  return visit(file, async (page) => {
    const canvas = page.locator(".plot [role=img]").first();
    assert.ok((await ranges(canvas))[0][0] < 1e-9);
    await page.getByRole("button", { name: "fine" }).click();
    assert.ok((await ranges(canvas))[0][0] > 0.5);
  });
});

test("the animation plays, pauses, scrubs and turns", () =>
  visit(write(["run", "cradle.toml"]), async (page) => {
    const stage = page.locator(".stage");
    const slider = page.getByRole("slider");
    await page.waitForFunction(() => document.querySelector("input").valueAsNumber > 2);
    await page.getByRole("button", { name: "Pause" }).click();
    const paused = await slider.inputValue();
    await page.waitForTimeout(150);
    assert.equal(await slider.inputValue(), paused);
    const earlier = await picture(stage);
    await slider.fill("300");
    assert.equal(await page.locator("output").textContent(), "t = 3");
    const last = await picture(stage);
    assert.notEqual(last, earlier);
    await drag(stage, [0.5, 0.5], [0.6, 0.6]);
    assert.notEqual(await picture(stage), last);
  }));

test("a file's name stays text, on the page and in the figure", async () => {
  const name = `<!--<script><img src=x onerror=alert(1)>&amp;"'.toml`;
  copyFileSync(join(folder, "spring.toml"), join(folder, name));
  await visit(write(["run", name]), async (page) => {
    assert.equal(await page.locator("h1").textContent(), name);
    assert.equal(await page.locator("img").count(), 0);
  });
  await visit(write(["run", name], 0, "plot.svg"), async (page) => {
    assert.equal(await page.locator("svg > title").textContent(), name);
    assert.equal(await page.locator("parsererror, script, img").count(), 0);
  });
});

test("the page's policy runs no script but its own", async () => {
  const file = write(["run", "spring.toml"]);
  writeFileSync(
    file,
    readFileSync(file, "utf8").replace("</body>", "<script>window.ran = true</script></body>"),
  );
  const { page, faults } = await open(browser, file);
  assert.equal(await page.evaluate(() => window.ran), undefined);
  assert.match(faults.join(), /Content Security Policy/);
  await page.close();
});
