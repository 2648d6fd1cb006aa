// The join's totals, and what became of each source's records.

import { html, legendEntry, show, tint } from "./dom.js";
import { age, compact, count, percent, plural, rate, sum } from "./format.js";
import { totals } from "./history.js";

// showTotals has no rates to show until the second poll.
export function showTotals(view, rates) {
  const { records, rows, dead } = totals(view);
  const pace = (name) => (rates ? `${rate(rates[name])} a second` : "measuring…");
  const oldest = Math.max(...view.shards.map((shard) => shard.oldest_seconds));
  const unrouted = view.router && sum(view.router.sources.map((source) => source.backlog));
  const total = (colour, label, n, note) =>
    html("div", tint(colour),
      html("dt", {}, label),
      html("dd", { title: count(n) }, n < 1e9 ? count(n) : compact(n)),
      html("dd", {}, note));
  show("totals",
    total("records", "Records in", records, pace("records")),
    total("joined", "Rows", rows, pace("rows")),
    total("dead", "Dead letters", dead, pace("dead")),
    total("waiting", "Waiting", view.waiting, view.waiting > 0 ? `oldest ${age(oldest)}` : "for a partner"),
    total("unread", "Unread", view.backlog, view.router ? `and ${count(unrouted)} at the router` : "messages in the logs"));
}

function outcomesOf(source) {
  const reasons = Object.entries(source.dead).sort(([, a], [, b]) => b - a);
  return [
    { colour: "joined", label: "joined", n: source.joined },
    { colour: "waiting", label: "waiting", n: source.waiting },
    { colour: "dropped", label: "dropped", n: source.dropped },
    { colour: "dropped", label: "filtered", n: source.filtered },
    ...reasons.map(([reason, n]) => ({ colour: "dead", label: `dead: ${reason}`, n })),
    { colour: "lost", label: "lost", n: source.lost },
  ].filter(({ n }) => n > 0);
}

export function showSources(view) {
  show("sources", view.sources.map((source) => {
    const outcomes = outcomesOf(source);
    const summary = source.in > 0 ? `${percent(source.joined / source.in)} of ${plural(source.in, "record")} joined` : "no records yet";
    return html("article", {},
      html("h3", {}, source.name, html("small", {}, summary)),
      html("div", { class: "stack" }, outcomes.map(({ colour, n }) => html("i", { ...tint(colour), "--share": n }))),
      html("ul", { class: "legend" }, outcomes.map(({ colour, label, n }) => legendEntry(colour, label, count(n)))));
  }));
}

export function showWaitSummary({ buckets, bounds }) {
  let rest = Math.floor(sum(buckets) / 100);
  const bucket = buckets.findLastIndex((n) => (rest -= n) < 0);
  if (bucket < 0) show("waits-summary", "no complete rows yet");
  else if (bucket < bounds.length) show("waits-summary", "99% of rows within ", html("b", {}, bounds[bucket].text));
  else show("waits-summary", "over 1% of rows past ", html("b", {}, bounds.at(-1).text));
}
