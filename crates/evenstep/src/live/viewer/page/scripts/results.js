// What tuning is for: the metrics so far, and the tuned values in a form to keep.

import { button } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { element } from "../../../../../../evenstep-report/src/page/scripts/dom.js";
import { rounded } from "../../../../../../evenstep-report/src/page/scripts/numbers.js";
import { setText } from "./words.js";

/** @typedef {import("./types.js").News} News */

export class MetricsCard {
  /** @param {string[]} names */
  constructor(names) {
    this.now = names.map(() => element("td", "number"));
    this.before = names.map(() => element("td", "number earlier"));
    const rows = names.map((name, index) =>
      element("tr", "", element("td", "", name), this.now[index], this.before[index]),
    );
    const heads = [
      element("th"),
      element("th", "number", "now"),
      element("th", "number earlier", "last run"),
    ];
    this.table = element("table", "first-run", element("tr", "", ...heads), ...rows);
    this.card = element("section", "card metrics", element("h2", "", "Metrics"), this.table);
    this.card.hidden = names.length === 0;
  }

  /** @param {News} news */
  show({ metrics, times_of_extremes }) {
    this.now.forEach((cell, index) => {
      const value = metrics[index];
      const time = times_of_extremes[index];
      const when = time === null ? "" : `\nat t = ${rounded(time, 4)}`;
      setText(cell, value === null ? "–" : rounded(value, 5) + when);
    });
  }

  /** Keeps the values that it shows, beside those of the next run. */
  restart() {
    this.before.forEach((cell, index) => setText(cell, this.now[index].textContent ?? ""));
    this.table.className = "";
  }
}

export class TunedCard {
  constructor() {
    /** @type {News["tuned"]} */
    this.tuned = { flags: "", toml: "" };
    /** @type {keyof News["tuned"]} */
    this.form = "flags";
    this.text = element("pre");
    this.remark = element("span", "note");
    const tools = [
      button("Copy as --set", () => this.copy("flags")),
      button("Copy as TOML", () => this.copy("toml")),
    ];
    this.card = element(
      "section",
      "card tuned",
      element("h2", "", "Tuned values"),
      this.text,
      element("div", "tools", ...tools, this.remark),
    );
    this.card.hidden = true;
  }

  /** @param {News} news */
  show({ tuned }) {
    if (tuned.flags !== this.tuned.flags) setText(this.remark, "");
    this.tuned = tuned;
    this.card.hidden = !tuned.flags;
    setText(this.text, tuned[this.form]);
  }

  /** @param {keyof News["tuned"]} form */
  async copy(form) {
    this.form = form;
    setText(this.text, this.tuned[form]);
    try {
      await navigator.clipboard.writeText(this.tuned[form]);
      setText(this.remark, "Copied.");
    } catch {
      // A page from another machine, which is not encrypted, may not use the clipboard.
      getSelection()?.selectAllChildren(this.text);
      setText(this.remark, "Press Ctrl-C.");
    }
  }
}
