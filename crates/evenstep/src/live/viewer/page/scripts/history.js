// The latest rows of the plotted signals, in a fixed amount of memory.

/** When it is full the older half goes, apart from the first rows, which a restart is compared with. */
const MOST_ROWS = 1 << 17;
const FIRST_ROWS = 1 << 14;

export class RowHistory {
  /** @param {number} signals */
  constructor(signals) {
    this.times = new Float64Array(MOST_ROWS);
    this.columns = Array.from({ length: signals }, () => new Float64Array(MOST_ROWS));
    this.length = 0;
  }

  /** @param {(number | null)[]} row */
  add(row) {
    if (this.length === MOST_ROWS) {
      for (const column of [this.times, ...this.columns])
        column.copyWithin(FIRST_ROWS, MOST_ROWS / 2);
      this.columns.forEach((column) => column.fill(NaN, FIRST_ROWS - 1, FIRST_ROWS + 1));
      this.length = FIRST_ROWS + MOST_ROWS / 2;
    }
    this.times[this.length] = row[0] ?? NaN;
    this.columns.forEach((column, signal) => (column[this.length] = row[signal + 1] ?? NaN));
    this.length++;
  }

  /** The last row's time. */
  newest() {
    return this.times[this.length - 1] ?? NaN;
  }

  /** @param {number} signal */
  latest(signal) {
    return this.columns[signal][this.length - 1] ?? NaN;
  }

  /** The last row at or before a time, or else the first. @param {number} time */
  rowAt(time) {
    let low = 0;
    let high = this.length;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.times[middle] <= time) low = middle;
      else high = middle;
    }
    return low;
  }

  /**
   * One signal against another, in at most about so many points.
   * @param {number} signal @param {number} against @param {number} start @param {number} span @param {number} points
   */
  path(signal, against, start, span, points) {
    const first = this.rowAt(start);
    const last = Math.min(this.rowAt(start + span), this.length - 1);
    const stride = 2 ** Math.ceil(Math.log2(Math.max(1, (last - first) / points)));
    const rows = [];
    for (let row = first - (first % stride); row < last; row += stride) rows.push(row);
    if (last >= 0) rows.push(last);
    const across = this.columns[against];
    const up = this.columns[signal];
    return {
      xs: Float64Array.from(rows, (row) => (Number.isNaN(up[row]) ? NaN : across[row])),
      ys: Float64Array.from(rows, (row) => up[row]),
    };
  }

  /**
   * The least and the greatest in each bin of time, with NaN for a gap. The bins are fixed in time,
   * so that a line does not shimmer as it scrolls.
   * @param {number} signal @param {number} start @param {number} span @param {number} bins
   */
  thinned(signal, start, span, bins) {
    const { times } = this;
    const values = this.columns[signal];
    const density = bins / span;
    const [xs, ys] = /** @type {number[][]} */ ([[], []]);
    const keep = (/** @type {number} */ row) => {
      xs.push(Number.isNaN(values[row]) ? NaN : times[row]);
      ys.push(values[row]);
    };
    const end = Math.min(this.rowAt(start + span) + 2, this.length);
    for (let row = this.rowAt(start); row < end;) {
      const bin = Math.floor(times[row] * density);
      let low = row;
      let high = row;
      for (row++; row < end && Math.floor(times[row] * density) === bin; row++) {
        if (values[row] < values[low] || Number.isNaN(values[low])) low = row;
        if (values[row] > values[high] || Number.isNaN(values[high])) high = row;
      }
      keep(Math.min(low, high));
      if (low !== high) keep(Math.max(low, high));
    }
    return { xs: Float64Array.from(xs), ys: Float64Array.from(ys) };
  }
}
