// The workers, and a tile for each shard in its owner's colour.

import { html, legendEntry, show, tint } from "./dom.js";
import { age, compact, percent, plural } from "./format.js";

const workerColours = 6;

// Host and pod names differ at the end, so that is the part to keep.
const shorten = (id) => (id.length > 13 ? "…" + id.slice(-11) : id);

const fact = (label, value) => html("div", {}, html("dt", {}, label), html("dd", {}, value));

export function showFleet({ workers, shards, router, max_waiting }) {
  const ids = [...new Set(workers)]; // workers may share an ID
  const colourOf = (id) => `worker-${ids.indexOf(id) % workerColours}`;

  show("workers", ids.map((id) => {
    const copies = workers.filter((other) => other === id).length;
    const owned = shards.filter((shard) => shard.owner === id).length;
    const jobs = [owned > 0 && plural(owned, "shard"), router?.owner === id && "router"].filter(Boolean);
    return legendEntry(colourOf(id), copies > 1 ? `${id} ×${copies}` : id, jobs.join(" + ") || "stand-by");
  }));

  show("shards", shards.map((shard) => {
    const trouble = shard.stopped ? { colour: "dead", text: "stopped" } : !shard.owner && { colour: "waiting", text: "no owner" };
    const full = Math.min(shard.held_bytes / max_waiting, 1);
    return html("li", { class: trouble ? "trouble" : "", ...tint(trouble ? trouble.colour : colourOf(shard.owner)) },
      html("h3", { title: shard.stopped ?? shard.owner }, String(shard.shard), html("span", {}, trouble ? trouble.text : shorten(shard.owner))),
      html("dl", {},
        fact("rows", compact(shard.rows)),
        fact("unread", compact(shard.backlog)),
        fact("waiting", compact(shard.waiting)),
        fact("oldest", shard.oldest_seconds > 0 ? age(shard.oldest_seconds) : "–"),
        fact("memory", percent(full))),
      html("div", { class: "gauge", title: `${percent(full)} of max_waiting`, "--full": full }));
  }));
}
