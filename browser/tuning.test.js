// Tuning in the live page: restarts, typed and held values, speed, failures and lost connections.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { typedNumber } from "../crates/evenstep/src/live/viewer/page/scripts/typed_number.js";
import { colouredPixels, drag, picture } from "./chromium.js";
import {
  button,
  folder,
  news,
  program,
  reaches,
  reading,
  shownTick,
  until,
  visit,
  watch,
} from "./workshop.js";

/** It ends at x0·e^(−0.4/tau), and fails if `tau` is tiny. */
const DECAY = `run = { dt = 0.01, duration = 0.4 }
parameters = { tau = 1, x0 = 1, K = [1, 2] }
system.equations = "tau*x' = -x\\nx(0) = x0\\ny = sum(K)"
metrics.least = { min = "x" }`;
writeFileSync(join(folder, "decay.toml"), DECAY);
const REFUSED = /status of 4\d\d/;

async function type(page, name, text) {
  await page.getByRole("textbox", { name, exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

async function restart(page) {
  const { run } = await news(page);
  await button(page, "Restart").click();
  await until(async () => (await news(page)).run > run);
}

/** What a process writes to a stream from now on. */
function heardFrom(stream) {
  const heard = { text: "" };
  stream.on("data", (chunk) => (heard.text += chunk));
  return heard;
}

test("a restart has the tuned values, keeps the last run faintly, and each log replays", () =>
  watch(
    ["decay.toml", "--stay", "--log", "decay.mcap", "-o", "decay.csv"],
    async (page, run) => {
      const heard = heardFrom(run.stderr);
      await page.getByRole("status").getByText("Restart runs it again").waitFor();
      await type(page, "x0", "3");
      await type(page, "tau", "1/4");
      await type(page, "K[1]", "2,5");
      await page.locator(".tuned", { hasText: "2.5" }).waitFor();
      await restart(page);
      await until(async () => Math.abs((await reading(page, "x")) - 3 * Math.exp(-1.6)) < 1e-5);
      await reaches(page, "ended");
      const metrics = await page.locator(".metrics td.number").allTextContents();
      assert.deepEqual(metrics, ["0.60569\nat t = 0.4", "0.67032\nat t = 0.4"]);
      // The scale holds both runs: y is 3.5 now, and was 3.
      const canvas = page.getByRole("img", { name: "y against t" });
      const rowsDrawn = () =>
        canvas.evaluate((canvas) => {
          const { data } = canvas
            .getContext("2d")
            .getImageData(canvas.width / 2, 0, 1, canvas.height);
          const rows = Array.from({ length: canvas.height }, (_, row) => row);
          return rows.filter((row) => Math.abs(data[4 * row] - data[4 * row + 2]) > 30);
        });
      await until(async () =>
        (await rowsDrawn()).some((row, index, rows) => row - rows[index - 1] > 40),
      );

      const flags = '--set "K=[1, 2.5]" --set tau=0.25 --set x0=3';
      const copied = async (name) => {
        await button(page, name).click();
        return page.evaluate(() => navigator.clipboard.readText());
      };
      assert.equal(await copied("Copy as --set"), flags);
      assert.equal(
        await copied("Copy as TOML"),
        "[parameters]\nK = [1, 2.5]\ntau = 0.25\nx0 = 3\n",
      );
      run.kill("SIGINT");
      assert.deepEqual(await once(run, "close"), [0, null]);
      assert.ok(heard.text.includes(`tuned values: ${flags}\n`), heard.text);
      for (const [rows, first] of [
        ["decay.1.csv", 1],
        ["decay.csv", 3],
      ]) {
        const [header, start] = readFileSync(join(folder, rows), "utf8").split("\n");
        assert.equal(Number(start.split(",")[header.split(",").indexOf("x")]), first);
      }
      for (const [log, expected] of [
        ["decay.1.mcap", Math.exp(-0.4)],
        ["decay.mcap", 3 * Math.exp(-1.6)],
      ]) {
        const { stdout } = spawnSync(program, ["replay", log, "--json"], {
          cwd: folder,
          encoding: "utf8",
        });
        assert.ok(Math.abs(JSON.parse(stdout).final.x - expected) < 1e-6);
      }
    },
    /net::ERR/,
    { permissions: ["clipboard-read", "clipboard-write"] },
  ));

test("at a terminal it waits for the page and stays up, and in a script there it ends", async () => {
  const atTerminal = (command) =>
    spawn("script", ["-qec", command, "/dev/null"], {
      cwd: folder,
      env: { ...process.env, SHELL: "/bin/sh" },
    });
  const command = `'${program}' live decay.toml --view`;
  assert.deepEqual(await once(atTerminal(`${command}; exit $?`), "close"), [0, null]);

  const terminal = atTerminal(`exec ${command}`);
  const heard = heardFrom(terminal.stdout);
  try {
    await until(async () => heard.text.includes("when the page is opened"));
    const [, origin, query] = /view at (\S+)\/(\?\S+)/.exec(heard.text);
    const ask = async (route) => (await fetch(`${origin}/${route}${query}`)).json();
    // A page that may only watch does not start it.
    await fetch(`${origin}/model${/watch only: \S+(\?\S+)/.exec(heard.text)[1]}`);
    await new Promise((done) => setTimeout(done, 600));
    assert.equal((await ask("frame")).tick, 0);
    await ask("model");
    await until(async () => heard.text.includes("stays up"));
    assert.equal((await ask("frame")).tick, 40);
    terminal.stdin.write("\x03");
    assert.deepEqual(await once(terminal, "close"), [0, null]);
  } finally {
    terminal.kill("SIGKILL");
  }
});

test("a failure shows with its advice, and a restart mends it", () =>
  watch(["decay.toml", "--stay", "--forever"], async (page) => {
    await type(page, "tau", "1e-5");
    await reaches(page, "failed");
    await page
      .getByRole("status")
      .getByText(/failed.*step/)
      .waitFor();
    await button(page, "Reset tau").click();
    await page.locator(".tuned").waitFor({ state: "hidden" });
    await restart(page);
    await reaches(page, "running");
    assert.ok(await page.getByRole("status").isHidden());
  }));

test("a restart takes a value that is still being typed, and survives a file that cannot be written", () => {
  mkdirSync(join(folder, "out"));
  return watch(["decay.toml", "--stay", "-o", "out/rows.csv"], async (page) => {
    await reaches(page, "ended");
    renameSync(join(folder, "out"), join(folder, "away"));
    await button(page, "Restart").click();
    await page.getByRole("status").getByText("rows.csv").waitFor();
    renameSync(join(folder, "away"), join(folder, "out"));
    await page.getByRole("textbox", { name: "x0" }).fill("5");
    await restart(page);
    await until(async () => Math.abs((await reading(page, "x")) - 5 * Math.exp(-0.4)) < 1e-4);
  });
});

test("a slow model gets a hint and a speed, and a step does not wait", () =>
  watch(
    ["outer-solar-system.toml", "--paused"],
    async (page) => {
      await page.getByText("one step takes 10 s").waitFor();
      for (let step = 0; step < 5; step++) await button(page, "Step").click();
      await until(async () => (await shownTick(page)) === 5);
      await button(page, "Resume").click();
      await button(page, "Play at 5,000×").click();
      await until(async () => (await shownTick(page)) > 200);
      assert.ok(await page.getByText("one step takes").isHidden());
      await page.getByRole("combobox", { name: "Speed" }).selectOption("fastest");
      await reaches(page, "ended");
    },
    /net::ERR/,
  ));

test("an obstacle is drawn where a parameter has moved it", () =>
  watch(["dam-break.toml", "--paused"], async (page) => {
    const stage = page.locator(".stage");
    await until(async () => (await colouredPixels(stage)) > 100);
    await page.waitForTimeout(500);
    const before = await picture(stage);
    await type(page, "length", "1.2");
    await until(async () => (await picture(stage)) !== before);
  }));

test("a held input outlasts its timeout, and then shows that it has lapsed", () =>
  watch(["cart-pole-plant.toml", "--forever"], async (page) => {
    const box = await page.getByRole("slider", { name: "force" }).boundingBox();
    await page.mouse.move(box.x + 0.5 * box.width, box.y + box.height / 2);
    await page.mouse.down();
    await page.mouse.move(box.x + 2 * box.width, box.y + box.height / 2);
    await until(async () => (await news(page)).inputs[0] === 1);
    const { time } = await news(page);
    await until(async () => (await news(page)).time > time + 1.5);
    assert.equal((await news(page)).inputs[0], 1);
    await page.mouse.up();
    const field = page.getByRole("textbox", { name: "force" });
    await until(async () => (await field.inputValue()) === "0");
  }));

test("a typed number means what it says, or is refused", () => {
  const meant = {
    "2,5": 2.5,
    "1/4": 0.25,
    " −1e-3 ": -0.001,
    ".5": 0.5,
    "0,125": 0.125,
    "1,5/3": 0.5,
  };
  for (const [text, value] of Object.entries(meant)) assert.equal(typedNumber(text), value);
  for (const text of ["1,000", "1.000,5", "1 000", "1/0", "1/2/3", "", "2k", "0x10", "1e999"])
    assert.ok(typedNumber(text).error, text);
});

test("a slider's range follows a typed value, Escape goes back, and a scroll changes nothing", () =>
  watch(
    ["decay.toml", "--forever"],
    async (page) => {
      const [slider, field] = ["slider", "textbox"].map((role) =>
        page.getByRole(role, { name: "tau" }),
      );
      for (const [typed, end] of [
        ["1e6", "2000000"],
        ["2", "5"],
      ]) {
        await type(page, "tau", typed);
        await until(async () => (await slider.getAttribute("max")) === end);
      }
      await field.fill("7");
      await field.press("Escape");
      await field.blur();
      await type(page, "tau", "fast");
      assert.match(await page.getByRole("alert").textContent(), /not a number/);

      const touch = await page.context().newCDPSession(page);
      const swipe = async (across, down) => {
        await slider.scrollIntoViewIfNeeded();
        const { x, y, width, height } = await slider.boundingBox();
        for (let move = 0; move <= 8; move++) {
          const touchPoints = [
            { x: x + 0.8 * width + move * across, y: y + height / 2 + move * down },
          ];
          await touch.send("Input.dispatchTouchEvent", {
            type: move ? "touchMove" : "touchStart",
            touchPoints,
          });
        }
        await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
        await page.waitForTimeout(500);
        return (await news(page)).tuned.flags;
      };
      assert.equal(await swipe(0, -10), "--set tau=2");
      assert.notEqual(await swipe(-6, 0), "--set tau=2");
    },
    REFUSED,
    { hasTouch: true, isMobile: true, viewport: { width: 390, height: 700 } },
  ));

test("the page says when the program is not answering, and goes on when it does", () =>
  watch(
    ["decay.toml", "--forever"],
    async (page, run) => {
      const interruptions = [
        (isCut) => run.kill(isCut ? "SIGSTOP" : "SIGCONT"),
        (isCut) => page.context().setOffline(isCut),
      ];
      for (const interrupt of interruptions) {
        await interrupt(true);
        await reaches(page, "not answering");
        const tick = await shownTick(page);
        await interrupt(false);
        await reaches(page, "running");
        await until(async () => (await shownTick(page)) > tick + 10);
      }
    },
    /net::ERR/,
  ));

test("plots zoom, scroll back and mark each change, and take another signal", () =>
  watch(["servo.toml", "--forever"], async (page) => {
    const card = page.locator(".chart", { hasText: "target, angle" });
    const canvas = card.getByRole("img");
    const timeAt = async (x) => {
      await canvas.hover({ position: { x, y: 40 } });
      return Number((await card.locator(".tip div").first().textContent()).slice(1));
    };
    await until(async () => (await shownTick(page)) > 3000);
    await button(page, "Pause").click();
    await reaches(page, "paused");
    await drag(canvas, [0.22, 0.4], [0.26, 0.4]);
    await until(async () => (await timeAt(300)) - (await timeAt(100)) < 0.5);
    await page.getByRole("slider", { name: "Scroll back" }).fill("0");
    await until(async () => (await timeAt(66)) < 0.02);
    await button(page, "Follow").click();
    await page.waitForTimeout(500);
    const unmarked = await picture(canvas);
    await type(page, "kp", "3");
    await until(async () => (await picture(canvas)) !== unmarked);
    const { marks, time } = await news(page);
    assert.deepEqual(marks, [{ name: "kp", time, value: 3 }]);
    await card.getByRole("combobox").selectOption("volts");
    assert.equal(await card.locator(".legend button").count(), 3);
    assert.ok((await colouredPixels(page.locator(".stage"))) > 1000);
  }));

test("at the fastest speed the page gets the whole curve, and its last row", () => {
  const text = `run = { dt = 0.001, duration = 20.003, method = "rk4" }
system.equations = "x'' = -x\\nx(0) = 1"`;
  writeFileSync(join(folder, "quick.toml"), text);
  return watch(["quick.toml", "--stay", "--speed", "max"], async (page) => {
    await reaches(page, "ended");
    const { rows } = await news(page);
    assert.ok(rows.every(([time, x]) => Math.abs(x - Math.cos(time)) < 0.01));
    assert.ok(rows.slice(1).every(([time], before) => time - rows[before][0] < 0.02));
    assert.ok(Math.abs((await reading(page, "x")) - Math.cos(20.003)) < 1e-5);
  });
});

test("the report of a run shows an obstacle as it was at each time", async () => {
  const text = `run = { dt = 0.01, duration = 0.5 }
parameters.r = 0.3
space.dimensions = 2
particles = [{ table = "mass radius x y\\n1 0.1 0 1\\n1 0.1 1 -1" }]
obstacles = [{ kind = "sphere", centre = [0, 0], radius = "r" }]`;
  writeFileSync(join(folder, "growing.toml"), text);
  await watch(
    ["growing.toml", "--paused", "-o", "growing.html"],
    async (page, run) => {
      await button(page, "Step").click();
      await until(async () => (await shownTick(page)) === 1);
      await type(page, "r", "0.7");
      await until(async () => (await news(page)).changes === 1);
      const ended = once(run, "close");
      await button(page, "Resume").click();
      await ended;
    },
    /net::ERR/,
  );
  await visit(join(folder, "growing.html"), async (page) => {
    const pictureAt = async (frame) => {
      await page.getByRole("slider").fill(frame);
      return picture(page.locator(".stage"));
    };
    // The particles stay still, so only the obstacle can differ.
    const first = await pictureAt("0");
    assert.ok((await pictureAt("40")) !== first);
    assert.ok((await pictureAt("0")) === first);
    const { surfaces, changes } = JSON.parse(await page.locator("#report").textContent()).animation;
    assert.deepEqual([surfaces[0].radius, changes[0].scenery.surfaces[0].radius], [0.3, 0.7]);
  });
});
