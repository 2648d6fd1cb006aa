// What is wrong, if anything: a word in the header, and a notice for each thing.

import { html, show, tint } from "./dom.js";

// Past this many, stopped shards are left to their tiles.
const mostCauses = 5;

const code = (text) => html("code", {}, text);

function announce(problems) {
  const { state, colour } = problems[0] ?? { state: "Live", colour: "joined" };
  show("health", html("span", tint(colour), state));
  show("notices", problems.map(({ colour, title, detail }) => html("p", tint(colour), html("b", {}, title), " ", detail)));
}

function* problemsOf({ shards, router, blocked }) {
  if (blocked) {
    yield { state: "Blocked", colour: "dead", title: "The join is blocked.", detail: `${blocked}. It goes on by itself once that is over.` };
  }
  for (const { shard } of shards.filter((one) => one.full).slice(0, mostCauses)) {
    const detail = ["Raise ", code("max_bytes"), " or lower ", code("keep"), "."];
    yield { state: "Blocked", colour: "dead", title: `The log of shard ${shard} is full.`, detail };
  }
  for (const { shard, trouble } of shards.filter((one) => one.trouble && !one.stopped).slice(0, mostCauses)) {
    yield { state: "Shard stopped", colour: "dead", title: `Shard ${shard} keeps failing.`, detail: `${trouble}.` };
  }
  if (router?.stopped) {
    yield { state: "Source unreadable", colour: "dead", title: "The router has stopped.", detail: `${router.stopped}.` };
  }
  for (const { shard, stopped } of shards.filter((one) => one.stopped).slice(0, mostCauses)) {
    const detail = [`Cause: ${stopped}. To go on, run `, code(`worker resume -c FILE --shard ${shard}`)];
    yield { state: "Shard stopped", colour: "dead", title: `Shard ${shard} has stopped.`, detail };
  }
  for (const { name, stream, problem } of router?.sources ?? []) {
    if (problem) {
      yield { state: "Source unreadable", colour: "dead", title: `The router cannot read ${name}.`, detail: `${stream}: ${problem}.` };
    }
  }
  for (const { name, stream } of (router?.sources ?? []).filter((one) => one.lagging)) {
    yield { state: "Source lagging", colour: "waiting", title: `${name} is behind.`, detail: `${stream} has not copied all of its origin.` };
  }
  const unowned = shards.filter((one) => !one.owner).map((one) => one.shard);
  if (unowned.length > 0) {
    const title = `No worker owns shard${unowned.length > 1 ? "s" : ""} ${unowned.join(", ")}.`;
    const detail = ["Records stay in the log until one does. If this lasts, check the workers' ", code("--shard"), " flags."];
    yield { state: "No owner", colour: "waiting", title, detail };
  }
  if (router?.owner === "") {
    yield { state: "No owner", colour: "waiting", title: "No worker runs the router.", detail: "The sources are not being read." };
  }
}

export const showHealth = (view) => announce([...problemsOf(view)]);

// showLostContact takes the time of the last answer, if there has been one.
export function showLostContact(cause, lastHeard) {
  const since = lastHeard ? `The numbers below are from ${lastHeard.toLocaleTimeString()}. ` : "";
  announce([{ state: "Lost contact", colour: "dead", title: `Lost contact: ${cause}.`, detail: `${since}Trying again.` }]);
}
