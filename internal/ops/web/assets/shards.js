// The shards, in their owners' colours: a tile for each or, where that would be too
// many, a map of all and a tile for those that most need a look.

import { fact, html, show, tint } from "./dom.js";
import { age, bytes, compact, dateOf, sum, timeOfDay } from "./format.js";
import { fullness, Neediest, troubleOf } from "./neediest.js";
import { colourOf, shortener } from "./workers.js";

const mostTiles = 16;
const tilesBesideMap = 8;
const mostNumbered = 256;

const neediest = new Neediest();
// chosen has the number of one more shard to give a tile. A click or a tap on the map fills it in.
const chosen = document.getElementById("chosen");

export function onChoice(draw) {
  chosen.addEventListener("input", draw);
  document.getElementById("map").addEventListener("click", ({ target }) => {
    chosen.value = target.dataset.shard ?? "";
    draw();
  });
}

const look = (shard) => (troubleOf(shard) ? { class: "trouble", ...tint("dead") } : tint(colourOf(shard.owner)));

function tile(shard, view, { shorten, filesDiffer }) {
  const limit = fullness(shard, view);
  const owner = shard.owner ? shorten(shard.owner) : shard.moving && "moving";
  const why = shard.stopped ?? shard.trouble;
  return html("li", look(shard),
    html("h3", {}, String(shard.shard), html("span", {}, troubleOf(shard) || owner)),
    Boolean(why) && html("p", {}, why),
    html("dl", {},
      Boolean(troubleOf(shard) && shard.owner) && fact("owner", owner),
      fact("rows", compact(shard.rows)),
      fact("backlog", compact(shard.backlog)),
      view.windows ? fact("windows", compact(shard.windows?.open ?? 0)) : fact("waiting", compact(shard.waiting)),
      !view.windows && fact("oldest", shard.oldest_seconds > 0 ? age(shard.oldest_seconds) : "–"),
      fact("held", bytes(shard.held_bytes)),
      shard.tables.length > 0 && fact("tables", bytes(sum(shard.tables.map((table) => table.bytes)))),
      shard.clock !== undefined && fact("clock", `${dateOf(shard.clock)} ${timeOfDay(shard.clock)}\u00a0UTC`),
      filesDiffer && fact("file", shard.file ?? "–"),
      Boolean(limit) && fact(limit.name, `${Math.floor(100 * limit.used)}%`)),
    Boolean(limit) && html("i", { class: "gauge", "--full": limit.used }));
}

const cell = (shard, numbered) => html("li", { ...look(shard), "data-shard": shard.shard }, numbered && String(shard.shard));

// tiledOf returns the chosen shard first, where it can be found, and then the neediest.
const tiledOf = (view) =>
  [...new Set([chosen.valueAsNumber, ...neediest.pick(view, tilesBesideMap)])].map((n) => view.shards[n]).filter(Boolean);

export function showShards(view) {
  const { shards } = view;
  const [mapped, numbered] = [shards.length > mostTiles, shards.length <= mostNumbered];
  const fleet = { shorten: shortener(view.workers), filesDiffer: shards.some(({ file }) => file && file !== view.file) };
  document.getElementById("choice").hidden = !mapped;
  chosen.max = shards.length - 1;
  show("map", mapped && html("ul", { class: numbered ? "numbered" : "" }, shards.map((shard) => cell(shard, numbered))));
  show("shards", (mapped ? tiledOf(view) : shards).map((shard) => tile(shard, view, fleet)));
}
