// Polls the worker and draws the page.

import { histogram, timeChart } from "./charts.js";
import { showSources, showTotals, showWaitSummary } from "./counts.js";
import { legendEntry, show } from "./dom.js";
import { count, plural, rate } from "./format.js";
import { showHealth, showLostContact } from "./health.js";
import { History } from "./history.js";
import { showShards } from "./shards.js";
import { showTables } from "./tables.js";
import { assignColours, showEvents, showWorkers } from "./workers.js";

const pollMilliseconds = 1000;
// Longer than the worker waits for NATS, so that its own cause gets through.
const patienceMilliseconds = 5000;

const noAnswer = "the worker that served this page does not answer";

const charts = {
  throughput: [
    { label: "records", colour: "records", format: rate, of: (sample) => sample.rates?.records },
    { label: "rows", colour: "joined", format: rate, of: (sample) => sample.rates?.rows },
    { label: "dead letters", colour: "dead", format: rate, of: (sample) => sample.rates?.dead },
  ],
  backlog: [
    { label: "waiting records", colour: "waiting", format: count, of: (sample) => sample.waiting },
    { label: "unread messages", colour: "unread", format: count, of: (sample) => sample.backlog },
  ],
};

const main = document.querySelector("main");
const history = new History();
let view, lastHeard;

function draw() {
  const latest = history.samples.at(-1);
  main.hidden = false;
  document.title = `${view.join} · jetjoin`;
  show("name", view.join);
  show("about", `${view.lookup ? "one source" : `match: ${view.match}`} · ${plural(view.shards.length, "shard")} · ${plural(view.workers.length, "worker")} · file\u00a0${view.file}`);
  showTotals(view, latest.rates);
  showSources(view);
  showTables(view);
  assignColours(view.workers);
  showWorkers(view);
  showShards(view);
  showEvents(view);
  document.getElementById("waits").parentElement.hidden = view.lookup;
  document.getElementById("sources").parentElement.classList.toggle("whole", view.lookup);
  if (!view.lookup) {
    showWaitSummary(view);
    histogram("waits", view);
  }
  for (const [id, series] of Object.entries(charts)) {
    show(`${id}-legend`, series.map(({ label, colour, format, of }) =>
      legendEntry(colour, label, of(latest) === undefined ? "–" : format(of(latest)))));
    timeChart(id, series.map((one) => ({ ...one, runs: history.runs(one.of) })));
  }
}

// ask returns the view, or the cause of there being none.
async function ask() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(patienceMilliseconds) });
    if (response.ok) return { answer: await response.json() };
    return { cause: causeOf(response.status, (await response.text()).trim()) };
  } catch {
    return { cause: noAnswer };
  }
}

// causeOf passes on what a worker says of itself. An error of JetStream's, or a proxy's
// page, would mean little here.
function causeOf(status, text) {
  if (/^(the|this) worker /.test(text)) return text;
  return status === 503 ? "the join's state cannot be read just now. The worker's log has the cause" : noAnswer;
}

async function poll() {
  const { answer, cause } = await ask();
  main.classList.toggle("stale", !answer);
  if (!answer) return showLostContact(cause, lastHeard);
  [view, lastHeard] = [answer, new Date()];
  history.add(view);
  showHealth(view);
  draw();
}

addEventListener("resize", () => view && draw());
for (;;) {
  if (!document.hidden) await poll(); // a forgotten tab costs the fleet nothing
  await new Promise((resolve) => setTimeout(resolve, pollMilliseconds));
}
