// The verdict: a word in the header, and a notice for each problem.

import { html, show, tint } from "./dom.js";
import { count, localTime, sentence } from "./format.js";
import { causeLink, phaseOf, phaseWord, states, verdictOf } from "./verdict.js";

// Past this many of a kind, problems are left to the shards' tiles and to worker status.
const mostOfAKind = 3;

const notice = (colour, title, ...rest) => html("p", tint(colour), html("b", {}, title), " ", rest);

const showVerdict = ({ word, colour }) => show("health", html("span", tint(colour), word));

function noticesOf(kind, problems, neighbours) {
  const { colour } = states[problems[0].health];
  const more = problems.length - mostOfAKind;
  return [
    problems.slice(0, mostOfAKind).map((problem) =>
      notice(colour, sentence(problem.detail), causeLink(problem, neighbours, "../"), html("span", {}, html("code", {}, kind), " ", problem.remedy))),
    more > 0 && notice(colour, `${count(more)} more of this kind.`, html("code", {}, "worker status"), " lists them all."),
  ];
}

export function showHealth(view) {
  const { problems, phase, neighbours = [] } = view;
  const kinds = [...new Set(problems.map(({ kind }) => kind))];
  showVerdict(verdictOf(view));
  show("notices", kinds.map((kind) => noticesOf(kind, problems.filter((problem) => problem.kind === kind), neighbours)));
  // It changes every second, so it is kept out of the notices, which a screen reader calls out.
  show("phase", Boolean(phase) && notice(states.busy.colour, `${phaseWord(phase)}.`, phaseOf(phase)));
}

// troubleOf passes on what a worker says of itself. An error of JetStream's would mean little here.
function troubleOf({ error, failed }) {
  if (failed) return { ...states.failed, title: error };
  if (error?.includes("waiting for JetStream")) return { word: "Starting", colour: states.busy.colour, title: error };
  let cause = "the worker that served this page does not answer";
  if (error) cause = error.startsWith("the worker ") ? error : "the join's state cannot be read just now. The worker's log has the cause";
  return { word: "Lost contact", colour: "dead", title: `lost contact: ${cause}` };
}

// showNoView takes what the worker said in place of a view, and the time of the last view, if there has been one.
export function showNoView(answer, lastHeard) {
  const trouble = troubleOf(answer);
  const since = lastHeard ? `The numbers below are from ${localTime(lastHeard)}. ` : "";
  showVerdict(trouble);
  show("notices", notice(trouble.colour, sentence(trouble.title), `${since}Trying again.`));
  show("phase");
}
