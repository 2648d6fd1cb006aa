// The shards, in their owners' colours: a tile for each or, where that would be too
// many, a map of all and a tile for those that most need a look.

import { html, show, tint } from "./dom.js";
import { age, compact, count, percent, timeOfDay } from "./format.js";
import { colourOf, shortener } from "./workers.js";

const mostTiles = 16;
const tilesBesideMap = 8;
const mostNumbered = 256;

function troubleOf({ owner, moving, stopped, trouble, full }) {
  if (stopped) return "stopped";
  if (trouble) return "failing";
  if (full) return "log full";
  return !owner && !moving && "no owner";
}

const look = (shard) => (troubleOf(shard) ? { class: "trouble", ...tint("dead") } : tint(colourOf(shard.owner)));

const fact = (label, value) => html("div", {}, html("dt", {}, label), html("dd", {}, value));

function tile(shard, { maxWaiting, shorten, filesDiffer }) {
  const full = Math.min(shard.held_bytes / maxWaiting, 1);
  const owner = troubleOf(shard) || (shard.owner ? shorten(shard.owner) : "moving");
  return html("li", look(shard),
    html("h3", { title: shard.stopped ?? shard.owner }, String(shard.shard), html("span", {}, owner)),
    html("dl", {},
      fact("rows", compact(shard.rows)),
      fact("unread", compact(shard.backlog)),
      fact("waiting", compact(shard.waiting)),
      fact("oldest", shard.oldest_seconds > 0 ? age(shard.oldest_seconds) : "–"),
      shard.clock !== undefined && fact("clock", timeOfDay(shard.clock)),
      filesDiffer && fact("file", shard.file ?? "–"),
      fact("memory", percent(full))),
    html("div", { class: "gauge", title: `${percent(full)} of max_waiting`, "--full": full }));
}

function cell(shard, numbered) {
  const title = `shard ${shard.shard}: ${troubleOf(shard) || shard.owner || "moving"}, ${count(shard.backlog)} unread, ${count(shard.waiting)} waiting`;
  return html("li", { ...look(shard), title }, numbered && String(shard.shard));
}

const byNeed = (a, b) => Boolean(troubleOf(b)) - Boolean(troubleOf(a)) || b.backlog - a.backlog || b.held_bytes - a.held_bytes;

export function showShards(view) {
  const { shards } = view;
  const [mapped, numbered] = [shards.length > mostTiles, shards.length <= mostNumbered];
  const filesDiffer = shards.some(({ file }) => file && file !== view.file);
  const fleet = { maxWaiting: view.max_waiting, shorten: shortener(view.workers), filesDiffer };
  const tiled = mapped ? shards.toSorted(byNeed).slice(0, tilesBesideMap).sort((a, b) => a.shard - b.shard) : shards;
  show("map", mapped && [
    html("ul", { class: numbered ? "numbered" : "" }, shards.map((shard) => cell(shard, numbered))),
    html("p", {}, `The ${tilesBesideMap} with the most trouble, backlog or memory:`),
  ]);
  show("shards", tiled.map((shard) => tile(shard, fleet)));
}
