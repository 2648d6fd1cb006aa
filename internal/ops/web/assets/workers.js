// The workers: their colours, their short names, and who has come and gone.

import { html, legendEntry, show, tint } from "./dom.js";
import { age, plural } from "./format.js";

const palette = [0, 1, 2, 3, 4, 5];
const recentSeconds = 600;
const shortLength = 12;
const mostEvents = 8;
// Leases that one worker takes within this time are one takeover.
const takeoverSeconds = 3;

const colours = new Map(); // a worker keeps its own for as long as the page is open

// assignColours gives a new worker the colour that its ID suggests, so that it has the same
// on every page, or else the next that the fewest living workers have.
export function assignColours(ids) {
  for (const id of ids.filter((one) => !colours.has(one))) {
    const suggested = [...id].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 65521, 0);
    const users = (colour) => ids.filter((other) => colours.get(other) === colour).length;
    const choices = palette.map((step) => (suggested + step) % palette.length);
    colours.set(id, choices.reduce((best, colour) => (users(colour) < users(best) ? colour : best)));
  }
}

export const colourOf = (id) => (colours.has(id) ? `worker-${colours.get(id)}` : "dropped");

const wordsOf = (id) => id.split(/\b/);

// shortener returns a function that makes long IDs fit, by leaving out words that they
// all end or begin with. What tells them apart is never cut.
export function shortener(ids) {
  const all = [...new Set(ids)].map(wordsOf);
  let [head, tail] = [0, 0];
  const kept = (words) => words.slice(head, words.length - tail);
  const mayCut = (at) => all.some((words) => kept(words).join("").length > shortLength) &&
    all.every((words) => kept(words).length > 1 && words.at(at) === all[0].at(at));
  if (all.length > 1) while (mayCut(-1 - tail)) tail++; // an only one keeps its end, where a pod's name differs
  while (mayCut(head)) head++;
  return (id) => (head > 0 ? "…" : "") + kept(wordsOf(id)).join("") + (tail > 0 ? "…" : "");
}

export function showWorkers({ members, shards, router, forwarder, dead_forwarder }) {
  const filesDiffer = new Set(members.map(({ file }) => file)).size > 1;
  show("workers", [...new Set(members.map(({ id }) => id))].map((id) => {
    const copies = members.filter((member) => member.id === id); // workers may share an ID
    const owned = shards.filter((shard) => shard.owner === id).length;
    const singles = Object.entries({ router, forwarder, "dead-letter forwarder": dead_forwarder }).filter(([, job]) => (job?.owners ?? [job?.owner]).includes(id));
    const jobs = [owned > 0 && plural(owned, "shard"), ...singles.map(([name]) => name)].filter(Boolean).join(" + ") || "stand-by";
    const files = filesDiffer ? `, file ${copies.map(({ file }) => file ?? "unknown").join(" and ")}` : "";
    return legendEntry(colourOf(id), copies.length > 1 ? `${id} ×${copies.length}` : id, jobs + files);
  }));
}

// takeovers leaves out a shard's first owner, which took it from no one.
function takeovers(shards, ago) {
  const found = [];
  for (const { shard, owner, owned_since } of shards.filter((one) => one.owned_since && one.takeovers > 1)) {
    const same = found.find((other) => other.id === owner && Math.abs(other.ago - ago(owned_since)) < takeoverSeconds);
    if (same) same.shards.push(shard);
    else found.push({ id: owner, ago: ago(owned_since), shards: [shard] });
  }
  const named = (list) => (list.length > 4 ? plural(list.length, "shard") : `shard${list.length > 1 ? "s" : ""} ${list.join(", ")}`);
  return found.map((one) => ({ ...one, what: `took over ${named(one.shards)}` }));
}

export function showEvents({ time, members, departures = [], shards }) {
  const ago = (at) => Math.max(Date.parse(time) - Date.parse(at), 0) / 1000;
  const events = [
    ...members.filter(({ started }) => started).map(({ id, started }) => ({ id, ago: ago(started), what: "started" })),
    ...departures.map(({ id, at, silent }) => ({ id, ago: ago(at), what: silent ? "fell silent" : "left", alarming: silent })),
    ...takeovers(shards, ago),
  ].filter((event) => event.ago < recentSeconds).sort((a, b) => a.ago - b.ago);
  // However many events follow a death, it stays in view.
  const shown = events.filter((event, i) => i < mostEvents || event.alarming);
  // The legend above has the living workers' IDs in full, but not those of the others.
  const shorten = shortener(members.map(({ id }) => id));
  const name = (id) => (members.some((member) => member.id === id) ? shorten(id) : id);
  show("events", shown.map(({ id, ago, what, alarming }) =>
    html("li", tint(alarming ? "dead" : colourOf(id)), name(id), " ", html("b", {}, what), ` ${age(ago)} ago`)));
}
