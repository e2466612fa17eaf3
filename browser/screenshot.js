// node browser/screenshot.js FILE...
// Writes FILE.light.png, FILE.dark.png and FILE.phone.png for a page, and FILE.png for a figure.
// A FILE may be the address of a live run, which gives live.light.png and so on.

import { launch, open, settled } from "./chromium.js";

const VIEWS = {
  ".light": { colorScheme: "light" },
  ".dark": { colorScheme: "dark" },
  ".phone": { viewport: { width: 390, height: 800 } },
};

const browser = await launch();
for (const file of process.argv.slice(2)) {
  const isFigure = file.endsWith(".svg");
  const isLive = file.startsWith("http://");
  for (const [name, view] of Object.entries(
    isFigure ? { "": { deviceScaleFactor: 1.5, viewport: { width: 700, height: 1600 } } } : VIEWS,
  )) {
    const { page, faults } = await open(browser, file, { reducedMotion: "reduce", ...view });
    if (isLive) await page.waitForTimeout(1500);
    // A live page's sliders would change the run.
    for (const slider of isLive ? [] : await page.getByRole("slider").all()) {
      await slider.fill(String(Math.round(0.6 * Number(await slider.getAttribute("max")))));
      await slider.blur();
    }
    await settled(page);
    const path = `${isLive ? "live" : file}${name}.png`;
    await (isFigure
      ? page.locator("svg").screenshot({ path })
      : page.screenshot({ path, fullPage: true }));
    console.log(path, ...faults);
    await page.close();
  }
}
await browser.close();
