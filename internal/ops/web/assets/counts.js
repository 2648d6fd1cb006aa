// The join's totals, and what became of each source's records.

import { html, legendEntry, show, tint } from "./dom.js";
import { age, compact, count, dateOf, percent, plural, rate, share, sum, timeOfDay } from "./format.js";
import { totals } from "./history.js";

const figure = (colour, label, value, ...notes) =>
  html("div", tint(colour), html("dt", {}, label), value, notes.filter(Boolean).map((note) => html("dd", {}, note)));

// A count too long for its place is given in full below.
const total = (colour, label, n, ...notes) =>
  figure(colour, label, html("dd", {}, n < 1e9 ? count(n) : compact(n)), n >= 1e9 && count(n), ...notes);

// parts returns a note for each count that is not zero.
const parts = (counts) => Object.entries(counts).filter(([, n]) => n > 0).map(([label, n]) => `${count(n)} ${label}`);

function forwarded({ forwarder }) {
  if (!forwarder) return false;
  const { sent, expired, refused } = forwarder;
  return total("joined", "Sent", sent, "to output.subject", ...parts({ expired, refused }));
}

function backlog({ total_backlog, backlog, router, forwarder }) {
  const where = parts({ "at the router": router?.backlog, "in the logs": backlog, "to send": forwarder?.backlog });
  return total("unread", "Backlog", total_backlog, ...(where.length > 0 ? where : ["all caught up"]));
}

// pending is what has been read and is yet to give a row, which each form of join has in its own way.
function pending({ view, windows, waiting, partners, shards }) {
  if (view) return total("waiting", "Settling", view.settling, "rows to be made again");
  if (windows) {
    const { open, next_close } = windows;
    return total("waiting", "Open windows", open, next_close && `next closes ${dateOf(next_close)} ${timeOfDay(next_close)}\u00a0UTC`);
  }
  const oldest = Math.max(...shards.map((shard) => shard.oldest_seconds));
  return total("waiting", "Waiting", waiting, waiting > 0 ? `oldest ${age(oldest)}` : `for a ${partners ? "partner" : "table"}`);
}

function eventTime({ clock, held_back_by }) {
  if (!clock && !held_back_by) return false;
  return figure("dropped", "Event time", html("dd", {}, clock ? timeOfDay(clock) : "–"),
    clock && `${dateOf(clock)} UTC`, held_back_by && `held back by ${held_back_by}`);
}

const deadRows = (view) => sum(Object.values(view.dead_rows));

// viewRows takes the place of the total of rows, since a view gives a key's row many times.
const viewRows = ({ rows, given, removals }, pace) =>
  total("joined", "Rows that exist", rows, pace, `${count(given)} given`, `${count(removals)} removed`);

// showTotals has no rates to show until the second poll.
export function showTotals(view, rates) {
  const { records, rows, dead } = totals(view);
  const pace = (name) => (rates ? `${rate(rates[name])} a second` : "measuring…");
  const missed = sum(view.router?.sources.map((source) => source.missed) ?? []);
  show("totals",
    total("records", view.form === "view" ? "Changes in" : "Records in", records, pace("records"), missed > 0 && `${plural(missed, "message")} missed`),
    view.view
      ? viewRows(view.view, pace("rows"))
      : total("joined", "Rows", rows, pace("rows"), ...parts({ filtered: view.rows_filtered, dead: deadRows(view) }).map((note) => `and ${note}`)),
    total("dead", "Dead letters", dead, pace("dead")),
    pending(view),
    backlog(view),
    forwarded(view),
    eventTime(view));
}

const byReason = (dead) =>
  Object.entries(dead).sort(([, a], [, b]) => b - a).map(([reason, n]) => ({ colour: "dead", label: `dead: ${reason}`, n }));

function outcomesOf(source) {
  return [
    { colour: "joined", label: "joined", n: source.joined },
    { colour: "waiting", label: "waiting", n: source.waiting },
    { colour: "dropped", label: "dropped", n: source.dropped },
    { colour: "filtered", label: "filtered", n: source.filtered },
    { colour: "filtered", label: "repeated", n: source.repeated },
    ...byReason(source.dead),
    { colour: "lost", label: "lost", n: source.lost },
  ];
}

// caveatsOf returns what the source's own records do not tell.
export function caveatsOf(view, source) {
  const { missed, unsure, stream } = view.router?.sources.find(({ name }) => name === source.name) ?? {};
  const caveat = (colour, what, rest) => html("p", { class: "caveat", ...tint(colour) }, html("b", {}, what), rest);
  return [
    source.absent > 0 && caveat("waiting", `${share(source.absent, view.rows)} of rows`, " were made without it, since the join began"),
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

function article(name, summary, outcomes, ...rest) {
  const some = outcomes.filter(({ n }) => n > 0);
  return html("article", {},
    html("h3", {}, name, html("small", {}, summary)),
    html("div", { class: "stack" }, some.map(({ colour, n }) => html("i", { ...tint(colour), "--share": n }))),
    html("ul", { class: "legend" }, some.map(({ colour, label, n }) => legendEntry(colour, label, count(n)))),
    rest);
}

// rowsArticle is apart from the sources, because a row that dies is not the fate of its records: they have joined.
function rowsArticle(view) {
  const made = view.rows + view.rows_filtered + deadRows(view);
  if (made === view.rows) return false;
  const kept = made - view.rows_filtered;
  return article(html("b", {}, "Rows"), kept > 0 ? `${percent(view.rows / kept)} of ${plural(kept, kept < made ? "kept row" : "row")} stored` : "none stored", [
    { colour: "joined", label: "stored", n: view.rows },
    { colour: "filtered", label: "filtered", n: view.rows_filtered },
    ...byReason(view.dead_rows),
  ]);
}

// keysArticle says which keys of a view's first table have a row, and why the others have none.
function keysArticle({ view: { rows, lacking, filtered, failed }, tables }) {
  const keys = rows + lacking + filtered + failed;
  return article(`Keys of ${tables[0].name}`, keys > 0 ? `${percent(rows / keys)} of ${plural(keys, "key")} with a row` : "none yet", [
    { colour: "joined", label: "with a row", n: rows },
    { colour: "waiting", label: "lacking a required table", n: lacking },
    { colour: "filtered", label: "filtered", n: filtered },
    { colour: "dead", label: "failed", n: failed },
  ]);
}

export function showSources(view) {
  if (view.view) return show("sources", keysArticle(view));
  show("sources", view.sources.map((source) => article(source.name, summaryOf(source), outcomesOf(source), caveatsOf(view, source))), rowsArticle(view));
}

function waitSummary({ buckets, bounds }) {
  let rest = Math.floor(sum(buckets) / 100);
  const bucket = buckets.findLastIndex((n) => (rest -= n) < 0);
  if (bucket < 0) return "no complete rows yet";
  if (bucket < bounds.length) return ["99% of complete rows within ", html("b", {}, bounds[bucket].text)];
  return ["over 1% of complete rows past ", html("b", {}, bounds.at(-1).text)];
}

// cutOff returns the waits that have lately ended without a partner, which the bars cannot show.
function cutOff(view) {
  return view.sources.flatMap(({ name, recent: { settled, timed_out, rows, absent } = {} }) => [
    timed_out > 0 && html("li", tint("dead"), html("b", {}, share(timed_out, settled)), ` of ${name} timed out`),
    absent > 0 && html("li", tint("waiting"), html("b", {}, share(absent, rows)), ` of rows lack ${name}`),
  ]).filter(Boolean);
}

function rangeOf(bucket, bounds) {
  return bucket < bounds.length ? `${bounds[bucket - 1]?.text ?? 0} to ${bounds[bucket].text}` : `over ${bounds.at(-1).text}`;
}

export function showWaitSummary(view) {
  const cut = cutOff(view);
  show("waits-summary", waitSummary(view));
  show("cut-off", cut.length > 0 && [html("p", {}, "Lately, and not in the bars:"), html("ul", { class: "legend" }, cut)]);
  show("wait-counts", view.buckets.map((n, i) => n > 0 && legendEntry("joined", `${rangeOf(i, view.bounds)}:`, plural(n, "row"))));
}
