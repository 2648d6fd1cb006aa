// A join's state in a word, which the overview and the join's own page share.

import { html } from "./dom.js";
import { sentence } from "./format.js";

// The worst first.
export const states = {
  failed: { word: "Not running here", colour: "dead" },
  blocked: { word: "Blocked", colour: "dead" },
  unknown: { word: "Unknown", colour: "dead" },
  degraded: { word: "Degraded", colour: "waiting" },
  busy: { colour: "records" }, // its word is that of its phase
  ok: { word: "OK", colour: "joined" },
};

function stateOf({ failed, health, phase }) {
  if (failed) return "failed";
  return health === "ok" && phase ? "busy" : health;
}

export const worstFirst = (a, b) => Object.keys(states).indexOf(stateOf(a)) - Object.keys(states).indexOf(stateOf(b));

export const phaseWord = ({ name, percent }) => name[0].toUpperCase() + name.slice(1) + (percent === undefined ? "" : ` ${percent}%`);

export const verdictOf = (join) => ({ word: join.phase && phaseWord(join.phase), ...states[stateOf(join)] });

// phaseOf returns what a phase is doing, and a bar if it can tell how far it is.
export const phaseOf = ({ detail, percent }) => [
  sentence(detail),
  percent !== undefined && html("i", { class: "gauge", "--tint": "var(--records)", "--full": percent / 100 }),
];

// causeLink leads to the join in which a problem's cause lies, if that is among those with a page here.
export const causeLink = ({ join }, served, folder) =>
  served.includes(join) && [" ", html("a", { href: `${folder}${join}/` }, `Go to ${join}`)];
