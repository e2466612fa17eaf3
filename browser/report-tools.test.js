// What a reader can do in a report: overlay, read, save and move about; and what each kind leads with.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Scale } from "../crates/evenstep-report/src/page/scripts/scale.js";
import { ticksAlong } from "../crates/evenstep-report/src/page/scripts/ticks.js";
import { colouredPixels, drag, picture, settled } from "./chromium.js";
import { button, folder, ranges, root, visit, write } from "./workshop.js";

const STILL = { reducedMotion: "reduce" };
const COMPARISON = "compare spring.toml --methods euler,verlet,rk4".split(" ");
/** It runs away wherever the damping `c` is negative, and its cost is least at c = 2 and k = 4. */
const GAINS = `run = { dt = 0.01, duration = 30 }
parameters = { c = 1, k = 1 }
system.equations = "x'' = -c*x' - k*x\\nx(0) = 1"
metrics.cost = { integral = "x^2 + (c - 2)^2 + (k - 4)^2" }`;

const chart = (page, name) =>
  page.locator(".chart", { has: page.getByRole("heading", { name, exact: true }) });
const number = (text) => Number(text.replace("−", "-"));

async function saved(card, format) {
  const download = card.page().waitForEvent("download");
  await card.getByRole("combobox", { name: "Save as" }).selectOption(format);
  return (await download).path();
}

/** The middle of the pixels that have a hue, and how many they are. */
function blotOf(canvas) {
  return canvas.evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let x = 0;
    let y = 0;
    let count = 0;
    for (let pixel = 0; 4 * pixel < data.length; pixel++) {
      if (data[4 * pixel + 3] < 200 || data[4 * pixel + 2] - data[4 * pixel] < 80) continue;
      [x, y, count] = [x + (pixel % canvas.width), y + Math.floor(pixel / canvas.width), count + 1];
    }
    return { x: x / count, y: y / count, count };
  });
}

test("the page's axes have the figure's ticks and labels", () => {
  const text = readFileSync(join(root, "crates/evenstep-report/src/figure/axes.jsonl"), "utf8");
  const cases = text.trim().split("\n");
  assert.ok(cases.length >= 200);
  for (const line of cases) {
    const { extent, isLog, count, values, labels, offset } = JSON.parse(line);
    const ticks = ticksAlong(Scale.around(extent, isLog, 0.05), count);
    const shown = ticks.labelled.map(({ label }) => label.replaceAll("−", "-"));
    assert.deepEqual(
      ticks.labelled.map(({ value }) => value),
      values,
      line,
    );
    assert.deepEqual(
      shown,
      labels.map((label) => label.replace(/e0$/, "")),
      line,
    );
    assert.equal(ticks.offset.replaceAll("−", "-"), offset.replaceAll("−", "-"), line);
  }
});

test("a signal is laid over another, and one cursor reads every chart", () =>
  visit(
    write(["run", "spring.toml"]),
    async (page) => {
      const card = chart(page, "x");
      const before = await ranges(card.getByRole("img"));
      await card.getByRole("combobox", { name: "Add a signal" }).selectOption("x'");
      assert.ok(before[0][1] < 1.2 && (await ranges(card.getByRole("img")))[0][1] > 2);
      await card.locator(".plot").hover();
      const rows = await chart(page, "x'").locator(".tip div").allTextContents();
      const t = number(rows[0].slice(1));
      const velocity = number(rows[1].slice(2));
      assert.equal(await card.locator(".tip div").first().textContent(), rows[0]);
      assert.ok(Math.abs(velocity + 2 * Math.sin(2 * t)) < 0.05, rows.join());
      assert.equal(await page.locator(".tip:visible").count(), 3);
      await card.locator(".legend .added").click();
      assert.deepEqual(await ranges(card.getByRole("img")), before);
      assert.equal(await page.locator(".tip:visible").count(), 0);
    },
    STILL,
  ));

test("a chart is saved as it is shown", () =>
  visit(
    write(["run", "servo.toml"]),
    async (page) => {
      const card = chart(page, "target, angle");
      await drag(card.getByRole("img"), [0.2, 0.4], [0.4, 0.4]);
      const [, [start, end]] = await ranges(card.getByRole("img"));
      const [head, ...rows] = readFileSync(await saved(card, "CSV"), "utf8")
        .trim()
        .split("\n");
      const cells = rows.map((row) => row.split(",").map(Number));
      assert.equal(head, "t,target,angle");
      assert.ok(Math.abs(cells.length - 2000 * (end - start)) <= 1);
      assert.ok(cells.every(([t, target]) => t >= start - 1e-6 && t <= end + 1e-6 && target === 1));

      const png = readFileSync(await saved(card, "PNG"));
      const { width } = await card.getByRole("img").boundingBox();
      assert.ok(png.toString("latin1", 1, 4) === "PNG" && png.readUInt32BE(16) > 2 * width);
      writeFileSync(join(folder, "saved.svg"), readFileSync(await saved(card, "SVG")));
      await visit(join(folder, "saved.svg"), async (figure) => {
        const texts = await figure.locator("text").allTextContents();
        assert.ok(
          texts.includes("target") && texts.includes("0.20") && !texts.includes("0.80"),
          texts.join(),
        );
        assert.equal(await figure.locator("g[clip-path] path[fill=none]").count(), 2);
      });
    },
    STILL,
  ));

test("a drawing moves with its signals, and pans, zooms and resets", () =>
  visit(
    write(["run", "spring.toml", "--method", "rk4"]),
    async (page) => {
      const stage = page.locator(".stage");
      const at = async (tick) => {
        await page.getByRole("slider").fill(String(tick));
        return blotOf(stage);
      };
      const right = await at(0);
      const left = await at(31);
      const between = await at(10);
      const part = (between.x - left.x) / (right.x - left.x);
      assert.ok(
        Math.abs(part - (Math.cos(1) - Math.cos(3.1)) / (1 - Math.cos(3.1))) < 0.01,
        `${part}`,
      );

      const first = await picture(stage);
      const box = await stage.boundingBox();
      await page.mouse.move(box.x + between.x, box.y + between.y);
      await page.mouse.wheel(0, 400);
      await settled(page);
      const small = await blotOf(stage);
      assert.ok(
        Math.abs(small.count / between.count - 0.25) < 0.02 && Math.abs(small.x - between.x) < 2,
      );
      await drag(stage, [0.5, 0.5], [0.4, 0.5]);
      assert.ok(Math.abs((await blotOf(stage)).x - small.x + 0.1 * box.width) < 2);
      await button(page, "Reset view").click();
      assert.equal(await picture(stage), first);
    },
    STILL,
  ));

test("a check leads with the one thing to do", () =>
  visit(
    write(["check", "spring.toml"], 3),
    async (page) => {
      assert.match(
        await page.locator("header .subtitle + p").textContent(),
        /^Use dt = [\d.e-]+\.$/,
      );
    },
    STILL,
  ));

test("a comparison judges each error, gives those of the swing, and refits", () =>
  visit(
    write(COMPARISON),
    async (page) => {
      const cells = (row) =>
        page.locator(".results tbody tr").nth(row).locator("td").allTextContents();
      const euler = await cells(0);
      const verlet = await cells(1);
      const rk4 = await cells(2);
      assert.deepEqual([euler[3], verlet[3], rk4[3]], ["unstable", "inaccurate", "within 0.1%"]);
      // Verlet's frequency is too high by (ω·dt)²/24, and Euler's swing grows by √(1 + (ω·dt)²) a step.
      assert.ok(Math.abs(number(verlet[5]) - (22 * 0.01) / 24) < 5e-4, verlet.join());
      // The last whole swing is from t = 5π/2 to 3π, and so about step 173.
      assert.ok(Math.abs(parseFloat(euler[6]) / 100 + 1 - 1.01 ** (173 / 2)) < 0.05, euler.join());
      const card = chart(page, "x");
      await card.getByRole("button", { name: "euler" }).click();
      assert.ok((await ranges(card.getByRole("img")))[0][1] < 1.2);
    },
    STILL,
  ));

test("a table keeps every value in sight on a phone and in print", () =>
  visit(
    write(COMPARISON),
    async (page) => {
      for (const [media, width] of [
        ["screen", 390],
        ["print", 700],
      ]) {
        await page.emulateMedia({ media });
        await page.setViewportSize({ width, height: 800 });
        await settled(page);
        const edges = await page
          .locator("td")
          .evaluateAll((cells) => cells.map((cell) => cell.getBoundingClientRect().right));
        assert.ok(Math.max(...edges) <= width, media);
      }
    },
    STILL,
  ));

test("results that are only large in their units have not run away", () => {
  const text = `run = { dt = 0.01, duration = 2 }\nparameters.k = 1\nsystem.equations = "p' = 10*(1e7*k - p)"`;
  writeFileSync(join(folder, "pressure.toml"), text);
  return visit(write("sweep pressure.toml --vary k=0:1:11".split(" ")), async (page) => {
    assert.match(await page.locator("header").textContent(), /none diverged/);
  });
});

test("a sweep leads with its best member, and sets its runaways aside", () => {
  writeFileSync(join(folder, "gains.toml"), GAINS);
  return visit(
    write("sweep gains.toml --vary c=-3:4:8 --vary k=1:8:8".split(" ")),
    async (page) => {
      assert.match(await page.locator(".answer").textContent(), /least cost .* c = 2, k = 4\./);
      assert.match(await page.locator("header").textContent(), /24 ran away/);
      const [{ map, pins }] = JSON.parse(await page.locator("#report").textContent()).charts;
      assert.deepEqual(pins, [{ label: "best", at: [2, 4] }]);
      assert.equal(map.crossed.filter((cell) => cell % 8 < 3).length, 24);
      const card = chart(page, "cost over c and k");
      const rows = readFileSync(await saved(card, "CSV"), "utf8")
        .trim()
        .split("\n")
        .slice(1);
      assert.ok(rows.length === 40 && rows.every((row) => Number(row.split(",")[2]) < 1000));
      assert.ok((await colouredPixels(card.getByRole("img"))) > 1000);
    },
  );
});

test("a member that falls without bound is not the best for its overshoot", () => {
  const text = `run = { dt = 0.01, duration = 20 }
parameters.k = 1
system.equations = "x' = k*(1 - x)"
metrics = { overshoot = { max = "x - 1", from = 1 }, cost = { integral = "(x - 1)^2" } }`;
  writeFileSync(join(folder, "falling.toml"), text);
  return visit(write("sweep falling.toml --vary k=-3,-2,-1,1,2,3,4".split(" ")), async (page) => {
    // x − 1 = −e^(−kt), so of the stable members the slowest has the least.
    const answer = await page.locator(".answer").textContent();
    assert.match(answer, /did not run away, the least overshoot is .2\.06\d*e.9, with k = 1\./);
  });
});
