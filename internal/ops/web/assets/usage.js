// What each worker takes of memory and disk.

import { fact, html, show, tint } from "./dom.js";
import { bytes } from "./format.js";
import { colourOf, shortener } from "./workers.js";

function tile({ id, usage }, shorten) {
  return html("li", tint(colourOf(id)),
    html("h3", {}, html("span", {}, shorten(id))),
    html("dl", {},
      fact("memory", `${bytes(usage.memory_bytes)} of ${bytes(usage.memory_limit_bytes)}`),
      fact("state in memory", `${bytes(usage.state_bytes)} of ${bytes(usage.state_limit_bytes)}`),
      fact("on disk", bytes(usage.disk_bytes))),
    html("i", { class: "gauge", "--full": Math.min(usage.memory_bytes / usage.memory_limit_bytes, 1) }));
}

export function showUsage({ members, workers }) {
  const reporting = members.filter(({ usage }) => usage); // an earlier release reports none
  const shorten = shortener(workers);
  document.getElementById("usage").parentElement.hidden = reporting.length === 0;
  show("usage", reporting.map((member) => tile(member, shorten)));
}
