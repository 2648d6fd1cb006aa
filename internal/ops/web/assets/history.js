// The worker keeps no history, so the charts show what this page has seen.

import { sum } from "./format.js";

export const spanSeconds = 120;
// Rates are taken over several polls, because commits land in bursts.
const smoothSeconds = 3.5;
// A longer silence, as of a hidden tab or lost contact, breaks the line.
const gapSeconds = 6;

// A view has no sources: its input is its tables' changes.
export const totals = (view) => ({
  records: sum(view.form === "view" ? view.tables.map((table) => table.changes) : view.sources.map((source) => source.in)),
  rows: view.rows,
  dead: view.dead_letters,
});

export class History {
  // Each sample has a time and levels. All but the first of an unbroken run have rates.
  samples = [];

  add(view) {
    const time = Date.parse(view.time) / 1000;
    const previous = this.samples.at(-1);
    if (time <= previous?.time) return; // the worker's cache gave the same reading again

    const sample = { time, totals: totals(view), backlog: view.total_backlog, waiting: view.waiting };
    if (time - previous?.time <= gapSeconds) {
      const base = this.samples.find((earlier) => time - earlier.time <= smoothSeconds) ?? previous;
      const perSecond = ([name, n]) => [name, Math.max(n - base.totals[name], 0) / (time - base.time)];
      sample.rates = Object.fromEntries(Object.entries(sample.totals).map(perSecond));
    }
    this.samples = [...this.samples.filter((earlier) => time - earlier.time <= spanSeconds), sample];
  }

  // runs returns the unbroken runs of one value, as [seconds ago, value] points.
  runs(valueOf) {
    const now = this.samples.at(-1).time;
    const runs = [[]];
    for (const sample of this.samples) {
      if (!sample.rates) runs.push([]);
      const value = valueOf(sample);
      if (value !== undefined) runs.at(-1).push([now - sample.time, value]);
    }
    return runs.filter((run) => run.length > 0);
  }
}
