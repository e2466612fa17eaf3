// Headless Chromium, for local files and for the live page.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Locator} Locator */

export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const executablePath = names
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH");
  // Chromium's sandbox does not start as root.
  return chromium.launch({ executablePath, chromiumSandbox: process.getuid?.() !== 0 });
}

/**
 * Opens a file or an http address. `faults` collects its errors, its dialogs, and its requests
 * for anything but what that server has.
 * @param {import("playwright-core").Browser} browser
 * @param {string} file
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(browser, file, options = {}) {
  const isServed = file.startsWith("http://");
  const address = isServed ? new URL(file) : pathToFileURL(file);
  const page = await browser.newPage({
    viewport: { width: 1200, height: 800 },
    offline: !isServed,
    ...options,
  });
  const faults = /** @type {string[]} */ ([]);
  page.setDefaultTimeout(20_000);
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => {
    const isOwn = isServed && new URL(request.url()).origin === address.origin;
    if (!request.isNavigationRequest() && !isOwn) faults.push(request.url());
  });
  await page.goto(address.href);
  await settled(page);
  return { page, faults };
}

/** Waits for what is due to be drawn. @param {import("playwright-core").Page} page */
export function settled(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}

/** How many pixels have a hue, which axes and text do not. @param {Locator} canvas */
export function colouredPixels(canvas) {
  return canvas.evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) {
      const channels = [data[at], data[at + 1], data[at + 2]];
      if (data[at + 3] > 60 && Math.max(...channels) - Math.min(...channels) > 50) count++;
    }
    return count;
  });
}

/** @param {Locator} canvas */
export function picture(canvas) {
  return canvas.evaluate((canvas) => canvas.toDataURL());
}

/** Between two places, given as parts of its size. @param {Locator} target @param {number[]} from @param {number[]} to */
export async function drag(target, from, to) {
  await target.scrollIntoViewIfNeeded();
  const { mouse } = target.page();
  const box = await target.boundingBox();
  await mouse.move(box.x + from[0] * box.width, box.y + from[1] * box.height);
  await mouse.down();
  await mouse.move(box.x + to[0] * box.width, box.y + to[1] * box.height);
  await mouse.up();
}
