// Polls the worker and draws the page.

import { histogram, timeChart } from "./charts.js";
import { showSources, showTotals, showWaitSummary } from "./counts.js";
import { html, legendEntry, show } from "./dom.js";
import { count, plural, rate } from "./format.js";
import { showHealth, showNoView } from "./health.js";
import { History } from "./history.js";
import { onChoice, showShards } from "./shards.js";
import { showTables } from "./tables.js";
import { showUsage } from "./usage.js";
import { assignColours, showEvents, showWorkers } from "./workers.js";

const pollMilliseconds = 1000;
// Longer than the worker waits for NATS, so that its own cause gets through.
const patienceMilliseconds = 5000;

const charts = {
  throughput: [
    { label: "records", colour: "records", format: rate, of: (sample) => sample.rates?.records },
    { label: "rows", colour: "joined", format: rate, of: (sample) => sample.rates?.rows },
    { label: "dead letters", colour: "dead", format: rate, of: (sample) => sample.rates?.dead },
  ],
  backlog: [
    { label: "waiting", colour: "waiting", format: count, of: (sample) => sample.waiting },
    { label: "backlog", colour: "unread", format: count, of: (sample) => sample.backlog },
  ],
};

const main = document.querySelector("main");
const history = new History();
let view, lastHeard;

function formOf({ form, partners, match }) {
  if (form !== "match") return form;
  return partners ? `match: ${match}` : "one source";
}

function draw() {
  const latest = history.samples.at(-1);
  main.hidden = false;
  show("about", `${formOf(view)} · ${plural(view.shards.length, "shard")} · ${plural(view.workers.length, "worker")} · file\u00a0${view.file}`);
  showTotals(view, latest.rates);
  showSources(view);
  showTables(view);
  assignColours(view.workers);
  showWorkers(view);
  showShards(view);
  showEvents(view);
  showUsage(view);
  document.getElementById("waits").parentElement.hidden = !view.partners;
  document.getElementById("sources").parentElement.classList.toggle("whole", !view.partners);
  if (view.partners) {
    showWaitSummary(view);
    histogram("waits", view);
  }
  for (const [id, series] of Object.entries(charts)) {
    show(`${id}-legend`, series.map(({ label, colour, format, of }) =>
      legendEntry(colour, label, of(latest) === undefined ? "–" : format(of(latest)))));
    timeChart(id, series.map((one) => ({ ...one, runs: history.runs(one.of) })));
  }
}

// ask returns the view, or else what the worker says in its place. That is nothing if it is not
// the worker that answers, but a proxy or no one.
async function ask() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(patienceMilliseconds) });
    return (await response.json()) ?? {};
  } catch {
    return {};
  }
}

function showName({ join, neighbours }) {
  document.title = `${join} · jetjoin`;
  show("name", join);
  show("up", Boolean(neighbours) && html("a", { href: "../../" }, "All joins"));
}

async function poll() {
  const answer = await ask();
  if (answer.join) showName(answer);
  main.classList.toggle("stale", !answer.shards);
  if (!answer.shards) return showNoView(answer, lastHeard);
  [view, lastHeard] = [answer, new Date()];
  history.add(view);
  showHealth(view);
  draw();
}

onChoice(draw);
addEventListener("resize", () => view && draw());
for (;;) {
  if (!document.hidden) await poll(); // a forgotten tab costs the fleet nothing
  await new Promise((resolve) => setTimeout(resolve, pollMilliseconds));
}
