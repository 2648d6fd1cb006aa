// Polls the worker and draws a card for each of its joins.

import { html, show, tint } from "../assets/dom.js";
import { count, localTime, plural, rate, sentence } from "../assets/format.js";
import { causeLink, phaseOf, verdictOf, worstFirst } from "../assets/verdict.js";

const pollMilliseconds = 1000;
// Longer than the worker waits for NATS, so that its own cause gets through.
const patienceMilliseconds = 5000;
// Further problems are left to the join's own page.
const mostProblems = 2;

let last = { at: 0, joins: [] };

// card is made again only when the joins change places, so that its link keeps the focus while the rest changes.
function card({ join, reads = [] }, served) {
  const link = (name) => (served.includes(name) ? html("a", { href: `joins/${name}/` }, name) : name);
  const title = html("h2", {}, link(join), reads.length > 0 && html("small", {}, reads.map((name, i) => [i > 0 ? ", " : " reads ", link(name)])));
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
    "Backlog": count(join.total_backlog),
    "Waiting": count(join.waiting),
  }).map(([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value)));
}

function problems(join, served) {
  if (join.error) return html("p", {}, sentence(join.error));
  const more = join.problems.length - mostProblems;
  return [
    join.problems.slice(0, mostProblems).map((problem) =>
      html("p", {}, sentence(problem.detail), causeLink(problem, served, "joins/"), html("span", {}, sentence(problem.remedy)))),
    more > 0 && html("p", {}, `${plural(more, "more problem")} on its page.`),
    Boolean(join.phase) && html("p", {}, phaseOf(join.phase)),
  ];
}

function paint(name, { word, colour }) {
  document.getElementById(`card-${name}`).style.setProperty("--tint", `var(--${colour})`);
  show(`state-${name}`, word);
}

// draw puts the worst joins first, where even a phone shows them.
function draw(entries, at) {
  const joins = entries.toSorted(worstFirst);
  const served = joins.map(({ join }) => join);
  const outline = (list) => JSON.stringify(list.map(({ join, reads }) => [join, reads]));
  if (outline(joins) !== outline(last.joins)) show("joins", joins.map((join) => card(join, served)));
  for (const join of joins) {
    paint(join.join, verdictOf(join));
    show(`figures-${join.join}`, figures(join, (at - last.at) / 1000));
    show(`problems-${join.join}`, problems(join, served));
  }
  const worst = verdictOf(joins[0]);
  show("health", html("span", tint(worst.colour), worst.word));
  show("about", `${count(joins.filter((join) => verdictOf(join).word === "OK").length)} of ${plural(joins.length, "join")} OK`);
  show("notices");
  last = { at, joins };
}

function showLostContact() {
  const since = last.at ? ` The numbers below are from ${localTime(last.at)}.` : "";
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
