// Asks the program what is new, for as long as it runs.

/** In milliseconds, between requests. */
const BRISK_POLL = 33;
const PAUSED_POLL = 120;
const HIDDEN_POLL = 2000;
/** In milliseconds. A request that has taken this long counts as unanswered, and at the second is given up. */
const SILENCE = 1500;
const TIMEOUT = 20_000;
/** In milliseconds, after each failure in a row. The last repeats. */
const RETRIES = [100, 300, 1000];
/** In milliseconds. A change may take this long to show. */
const HURRY = 1000;

export class Feed {
  /** @param {string} token */
  constructor(token) {
    this.token = token;
    /** It is called when the program has not answered for a while. */
    this.onSilence = () => {};
    this.hurriedUntil = 0;
    this.wake = () => {};
    document.addEventListener("visibilitychange", () => this.hurry());
  }

  /** Asks until the program answers. Null if it refuses the token. @param {string} route */
  async get(route) {
    const headers = { Authorization: `Bearer ${encodeURIComponent(this.token)}` };
    const alarm = setTimeout(() => this.onSilence(), SILENCE);
    for (let failures = 0; ; failures++) {
      const signal = AbortSignal.timeout(TIMEOUT);
      const response = await fetch(route, { cache: "no-store", headers, signal }).catch(() => null);
      const reply = response?.ok ? await response.json().catch(() => null) : null;
      if (reply || response?.status === 403) {
        clearTimeout(alarm);
        return reply;
      }
      await new Promise((done) =>
        setTimeout(done, RETRIES[Math.min(failures, RETRIES.length - 1)]),
      );
    }
  }

  /** Polls briskly for a while, even if the run is paused. */
  hurry() {
    this.hurriedUntil = performance.now() + HURRY;
    this.wake();
  }

  /**
   * Goes on until the program says that it is about to exit, or another has taken its port.
   * @param {(news: import("./types.js").News) => void} hear
   */
  async follow(hear) {
    for (let query = ""; ;) {
      const asked = performance.now();
      /** @type {import("./types.js").News | null} */
      const news = await this.get(`/frame${query}`);
      if (!news) return;
      hear(news);
      if (news.is_last) return;
      query = `?run=${news.run}&after=${news.next}`;
      const isIdle = ["paused", "ended"].includes(news.state) && asked > this.hurriedUntil;
      const interval = document.hidden ? HIDDEN_POLL : isIdle ? PAUSED_POLL : BRISK_POLL;
      await new Promise((done) => {
        // A brisk poll is never brought forward, or a dragged slider would set the rate.
        if (interval > BRISK_POLL) this.wake = () => done(null);
        setTimeout(done, asked + interval - performance.now());
      });
    }
  }
}
