// Polls the worker and draws a card for each of its joins.

import { html, show, tint } from "../assets/dom.js";
import { count, plural, rate, sentence } from "../assets/format.js";

const pollMilliseconds = 1000;
// Longer than the worker waits for NATS, so that its own cause gets through.
const patienceMilliseconds = 5000;
// Further problems are left to the join's own page.
const mostProblems = 2;

// The worst first.
const states = {
  failed: { word: "Not running here", colour: "dead" },
  blocked: { word: "Blocked", colour: "dead" },
  unknown: { word: "Unknown", colour: "dead" },
  degraded: { word: "Degraded", colour: "waiting" },
  ok: { word: "OK", colour: "joined" },
};
const stateOf = (join) => states[join.failed ? "failed" : join.health];

let last = { at: 0, joins: [] };

// card is made once for a join, so that its link keeps the focus while the rest changes.
function card({ join, reads }) {
  const title = html("h2", {}, html("a", { href: `joins/${join}/` }, join), reads ? html("small", {}, ` reads ${reads.join(", ")}`) : false);
  return html("li", { id: `card-${join}`, class: "card" },
    html("div", { class: "heading" }, title, html("b", { id: `state-${join}` })),
    html("dl", { id: `figures-${join}` }),
    html("div", { id: `problems-${join}`, class: "problems" }));
}

function figures(join, seconds) {
  if (join.error) return [];
  const made = join.rows - last.joins.find((before) => before.join === join.join)?.rows;
  return Object.entries({
    "Rows": count(join.rows),
    "Rows a second": made >= 0 ? rate(made / seconds) : "–",
    "Dead letters": count(join.dead_letters),
    "Workers": count(join.workers.length),
    "Backlog": count(join.backlog + join.router_backlog),
    "Waiting": count(join.waiting),
  }).map(([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value)));
}

function problems(join) {
  if (join.error) return html("p", {}, sentence(join.error));
  const more = join.problems.length - mostProblems;
  return [
    join.problems.slice(0, mostProblems).map(({ detail, remedy }) => html("p", {}, sentence(detail), html("span", {}, sentence(remedy)))),
    more > 0 && html("p", {}, `${plural(more, "more problem")} on its page.`),
  ];
}

function paint(name, { word, colour }) {
  document.getElementById(`card-${name}`).style.setProperty("--tint", `var(--${colour})`);
  show(`state-${name}`, word);
}

function draw(joins, at) {
  const outline = (list) => JSON.stringify(list.map(({ join, reads }) => [join, reads]));
  if (outline(joins) !== outline(last.joins)) show("joins", joins.map(card));
  for (const join of joins) {
    paint(join.join, stateOf(join));
    show(`figures-${join.join}`, figures(join, (at - last.at) / 1000));
    show(`problems-${join.join}`, problems(join));
  }
  const worst = Object.values(states).find((state) => joins.some((join) => stateOf(join) === state));
  show("health", html("span", tint(worst.colour), worst.word));
  show("about", `${count(joins.filter((join) => stateOf(join) === states.ok).length)} of ${plural(joins.length, "join")} OK`);
  show("notices");
  last = { at, joins };
}

function showLostContact() {
  const since = last.at ? ` The numbers below are from ${new Date(last.at).toLocaleTimeString()}.` : "";
  show("health", html("span", tint("dead"), "Lost contact"));
  show("about");
  show("notices", html("p", tint("dead"), html("b", {}, "The worker that served this page does not answer."), `${since} Trying again.`));
  for (const { join } of last.joins) paint(join, { word: "Unknown", colour: "dropped" });
}

async function ask() {
  try {
    const response = await fetch("joins.json", { signal: AbortSignal.timeout(patienceMilliseconds) });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

for (;;) {
  if (!document.hidden) { // a forgotten tab costs the fleet nothing
    const joins = await ask();
    if (joins) draw(joins, Date.now());
    else showLostContact();
  }
  await new Promise((resolve) => setTimeout(resolve, pollMilliseconds));
}
