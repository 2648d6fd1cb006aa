// The join's totals, and what became of each source's records.

import { html, legendEntry, show, tint } from "./dom.js";
import { age, compact, count, percent, plural, rate, share, sum, timeOfDay } from "./format.js";
import { totals } from "./history.js";

const figure = (colour, label, value, ...notes) =>
  html("div", tint(colour), html("dt", {}, label), value, notes.filter(Boolean).map((note) => html("dd", {}, note)));

const total = (colour, label, n, ...notes) =>
  figure(colour, label, html("dd", { title: count(n) }, n < 1e9 ? count(n) : compact(n)), ...notes);

function forwarded({ forwarder }) {
  if (!forwarder) return false;
  const { sent, backlog, expired, refused } = forwarder;
  const unsent = Object.entries({ "to send": backlog, expired, refused }).map(([label, n]) => n > 0 && `${count(n)} ${label}`);
  return total("joined", "Sent", sent, "to output.subject", ...unsent);
}

function eventTime({ clock, held_back_by }) {
  if (!clock && !held_back_by) return false;
  return figure("dropped", "Event time", html("dd", {}, clock ? timeOfDay(clock) : "–"),
    clock && `${clock.slice(0, 10)} UTC`, held_back_by && `held back by ${held_back_by}`);
}

// showTotals has no rates to show until the second poll.
export function showTotals(view, rates) {
  const { records, rows, dead } = totals(view);
  const pace = (name) => (rates ? `${rate(rates[name])} a second` : "measuring…");
  const oldest = Math.max(...view.shards.map((shard) => shard.oldest_seconds));
  const missed = sum(view.router?.sources.map((source) => source.missed) ?? []);
  show("totals",
    total("records", "Records in", records, pace("records"), missed > 0 && `${plural(missed, "message")} missed`),
    total("joined", "Rows", rows, pace("rows"), view.rows_filtered > 0 && `and ${count(view.rows_filtered)} filtered`),
    total("dead", "Dead letters", dead, pace("dead")),
    total("waiting", "Waiting", view.waiting, view.waiting > 0 ? `oldest ${age(oldest)}` : view.lookup ? "for a table" : "for a partner"),
    total("unread", "Unread", view.backlog, view.router ? `and ${count(view.router.backlog)} at the router` : "messages in the logs"),
    forwarded(view),
    eventTime(view));
}

function outcomesOf(source) {
  const reasons = Object.entries(source.dead).sort(([, a], [, b]) => b - a);
  return [
    { colour: "joined", label: "joined", n: source.joined },
    { colour: "waiting", label: "waiting", n: source.waiting },
    { colour: "dropped", label: "dropped", n: source.dropped },
    { colour: "filtered", label: "filtered", n: source.filtered },
    { colour: "filtered", label: "repeated", n: source.repeated },
    ...reasons.map(([reason, n]) => ({ colour: "dead", label: `dead: ${reason}`, n })),
    { colour: "lost", label: "lost", n: source.lost },
  ].filter(({ n }) => n > 0);
}

// caveatsOf returns what the source's own records do not tell.
export function caveatsOf(view, source) {
  const { missed, unsure, stream } = view.router?.sources.find(({ name }) => name === source.name) ?? {};
  const caveat = (colour, what, rest) => html("p", { class: "caveat", ...tint(colour) }, html("b", {}, what), rest);
  return [
    source.absent > 0 && caveat("waiting", `${share(source.absent, view.rows)} of rows`, " were made without it"),
    source.too_late > 0 && caveat("dead", `${plural(source.too_late, "record")} too late`, ": a partner had stopped waiting"),
    missed > 0 && caveat("dead", `${plural(missed, "message")} missed`, `: deleted from ${stream} before the router read them`),
    unsure > 0 && caveat("waiting", `${plural(unsure, "message")} perhaps missed`, `: deleted from ${stream}, which also has other subjects`),
  ];
}

// summaryOf does not hold against a source what the join file asks to leave out.
function summaryOf(source) {
  const kept = source.in - source.filtered - source.repeated;
  if (kept === 0) return source.in > 0 ? "every record was left out" : "no records yet";
  return `${percent(source.joined / kept)} of ${plural(kept, kept < source.in ? "kept record" : "record")} joined`;
}

export function showSources(view) {
  show("sources", view.sources.map((source) => {
    const outcomes = outcomesOf(source);
    return html("article", {},
      html("h3", {}, source.name, html("small", {}, summaryOf(source))),
      html("div", { class: "stack" }, outcomes.map(({ colour, n }) => html("i", { ...tint(colour), "--share": n }))),
      html("ul", { class: "legend" }, outcomes.map(({ colour, label, n }) => legendEntry(colour, label, count(n)))),
      caveatsOf(view, source));
  }));
}

function waitSummary({ buckets, bounds }) {
  let rest = Math.floor(sum(buckets) / 100);
  const bucket = buckets.findLastIndex((n) => (rest -= n) < 0);
  if (bucket < 0) return "no complete rows yet";
  if (bucket < bounds.length) return ["99% of complete rows within ", html("b", {}, bounds[bucket].text)];
  return ["over 1% of complete rows past ", html("b", {}, bounds.at(-1).text)];
}

// cutOff returns the waits that ended without a partner, which the bars cannot show.
function cutOff(view) {
  return view.sources.flatMap((source) => {
    const timedOut = source.dead.timeout + source.dropped;
    return [
      timedOut > 0 && html("li", tint("dead"), html("b", {}, share(timedOut, timedOut + source.joined)), ` of ${source.name} timed out`),
      source.absent > 0 && html("li", tint("waiting"), html("b", {}, share(source.absent, view.rows)), ` of rows lack ${source.name}`),
    ];
  }).filter(Boolean);
}

export function showWaitSummary(view) {
  const cut = cutOff(view);
  show("waits-summary", waitSummary(view));
  show("cut-off", cut.length > 0 && [html("p", {}, "Not in the bars:"), html("ul", { class: "legend" }, cut)]);
}
