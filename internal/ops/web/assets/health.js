// The verdict: a word in the header, and a notice for each problem.

import { html, show, tint } from "./dom.js";
import { count, sentence } from "./format.js";

// Past this many of a kind, problems are left to the shards' tiles and to worker status.
const mostOfAKind = 3;

const verdicts = {
  ok: { word: "OK", colour: "joined" },
  degraded: { word: "Degraded", colour: "waiting" },
  blocked: { word: "Blocked", colour: "dead" },
};

const notice = (colour, title, ...rest) => html("p", tint(colour), html("b", {}, title), " ", rest);

function noticesOf(kind, problems) {
  const { colour } = verdicts[problems[0].health];
  const more = problems.length - mostOfAKind;
  return [
    problems.slice(0, mostOfAKind).map(({ detail, remedy }) =>
      notice(colour, sentence(detail), html("span", {}, html("code", {}, kind), " ", remedy))),
    more > 0 && notice(colour, `${count(more)} more of this kind.`, html("code", {}, "worker status"), " lists them all."),
  ];
}

export function showHealth({ health, problems }) {
  const { word, colour } = verdicts[health];
  const kinds = [...new Set(problems.map(({ kind }) => kind))];
  show("health", html("span", tint(colour), word));
  show("notices", kinds.map((kind) => noticesOf(kind, problems.filter((problem) => problem.kind === kind))));
}

// showLostContact takes the time of the last answer, if there has been one.
export function showLostContact(cause, lastHeard) {
  const since = lastHeard ? `The numbers below are from ${lastHeard.toLocaleTimeString()}. ` : "";
  show("health", html("span", tint("dead"), "Lost contact"));
  show("notices", notice("dead", `Lost contact: ${cause}.`, `${since}Trying again.`));
}
