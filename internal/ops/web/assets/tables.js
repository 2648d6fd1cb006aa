// Each table's size, its lookups and its changes.

import { caveatsOf } from "./counts.js";
import { html, legendEntry, show, tint } from "./dom.js";
import { age, bytes, count, plural, share } from "./format.js";

const some = (entries) => entries.filter(({ n }) => n > 0);

const legend = (entries) => html("ul", { class: "legend" }, entries.map(({ colour, label, n }) => legendEntry(colour, label, count(n))));

// A view counts no lookups, since it makes a row any number of times.
const lookupsOf = (view, table) => view.view ? [] : [
  { colour: "joined", label: "hits", n: table.hits },
  { colour: "dead", label: "misses", n: table.misses },
  { colour: "waiting", label: "waiting rows", n: table.waiting_rows },
];

const leftOutOf = (table) => some([
  { colour: "dropped", label: "dropped rows", n: table.dropped_rows },
  { colour: "filtered", label: "filtered changes", n: table.filtered },
  ...Object.entries(table.dead).map(([reason, n]) => ({ colour: "dead", label: `dead changes: ${reason}`, n })),
  { colour: "waiting", label: "late changes", n: table.late_changes },
]);

const sizeOf = (table) =>
  [plural(table.keys, "key"), table.versions > 0 && plural(table.versions, "version"), bytes(table.bytes), table.copied ? "copied" : "divided"]
    .filter(Boolean).join(" · ");

function stateOf(view, table) {
  const state = (colour, what, rest) => html("p", { class: "caveat", ...tint(colour) }, html("b", {}, what), rest);
  const since = Math.max(Date.parse(view.time) - Date.parse(table.changed), 0) / 1000;
  return [
    state("records", plural(table.changes, "change"), table.changed ? `, the last ${age(since)} ago` : ""),
    table.full
      ? state("dead", "Full", `: a shard has passed max_held, ${bytes(table.max_held)}`)
      : table.max_held > 0 && state("unread", share(table.fullest_bytes, table.max_held), " of max_held in the fullest shard"),
    table.loading && state("waiting", "Loading", ": records wait until it is whole"),
  ];
}

export function showTables(view) {
  document.getElementById("tables").parentElement.hidden = view.tables.length === 0;
  show("tables", view.tables.map((table) => html("article", {},
    html("h3", {}, table.name, html("small", {}, sizeOf(table))),
    !view.view && html("div", { class: "stack" }, some(lookupsOf(view, table)).map(({ colour, n }) => html("i", { ...tint(colour), "--share": n }))),
    legend([...lookupsOf(view, table), ...leftOutOf(table)]),
    stateOf(view, table),
    caveatsOf(view, table))));
}
