// Charts are drawn at their element's size, so that their text never scales.

import { show, svg, tint } from "./dom.js";
import { compact } from "./format.js";
import { spanSeconds } from "./history.js";

// frame returns the plot area of a chart whose values reach `most`.
function frame(id, most, top) {
  const { clientWidth: width, clientHeight: height } = document.getElementById(id);
  const [left, right, bottom] = [38, Math.max(width - 6, 160), height - 22];
  const half = Math.max(most / 2, 1);
  const magnitude = 10 ** Math.floor(Math.log10(half));
  const step = [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].map((n) => n * magnitude).find((n) => n >= half && Number.isInteger(n));
  const y = (value) => bottom - (value / (2 * step)) * (bottom - top);
  const grid = [0, step, 2 * step].map((value) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, compact(value)),
  ]);
  return {
    left, right, bottom, y,
    tick: (x, text, anchor) => svg("text", { x, y: height - 4, "text-anchor": anchor }, text),
    draw: (label, ...marks) => show(id, svg("svg", { width, height, role: "img", "aria-label": label }, grid, marks)),
  };
}

// timeChart draws series of { label, colour, runs }.
export function timeChart(id, series) {
  const points = series.flatMap((one) => one.runs.flat());
  const plot = frame(id, Math.max(0, ...points.map(([, value]) => value)), 8);
  // The axis grows with the history, so that a page just opened is not all but empty.
  const span = Math.min(Math.max(30, ...points.map(([ago]) => ago)), spanSeconds);
  const x = (ago) => plot.right - (ago / span) * (plot.right - plot.left);

  const trace = (run) => {
    const line = run.map(([ago, value]) => `${x(ago)},${plot.y(value)}`).join(" ");
    const [[start], [end, last]] = [run[0], run.at(-1)];
    return [
      svg("polygon", { class: "area", points: `${x(start)},${plot.bottom} ${line} ${x(end)},${plot.bottom}` }),
      svg("polyline", { class: "line", points: line }),
      svg("circle", { cx: x(end), cy: plot.y(last), r: 3 }),
    ];
  };
  const ticks = [];
  for (let ago = 0; ago <= span; ago += span > 60 ? 30 : 15) {
    ticks.push(ago === 0 ? plot.tick(x(ago), "now", "end") : plot.tick(x(ago), `${ago}s ago`, "middle"));
  }
  plot.draw(
    `${series.map((one) => one.label).join(", ")} over time`,
    ticks,
    series.map((one) => svg("g", tint(one.colour), one.runs.map(trace))),
  );
}

// place returns where a duration lies among the buckets: 2.5 is the middle of the third.
function place(bounds, seconds) {
  const bucket = bounds.findIndex((bound) => seconds <= bound.seconds);
  if (bucket < 0) return bounds.length + 0.5;
  const low = bounds[bucket - 1]?.seconds ?? 0;
  return bucket + (seconds - low) / (bounds[bucket].seconds - low);
}

// histogram draws the waits, and over them the limits that cut them short.
export function histogram(id, { buckets, bounds, limits }) {
  const places = limits.map((limit) => place(bounds, limit.seconds));
  const needed = Math.max(buckets.findLastIndex((n) => n > 0) + 1, Math.ceil(places.at(-1)) + 1);
  const shown = buckets.slice(0, needed);
  const plot = frame(id, Math.max(...shown), 10 + 15 * limits.length);
  const width = (plot.right - plot.left) / shown.length;
  const x = (at) => plot.left + at * width;

  const bars = shown.map((n, i) => {
    const height = Math.max(plot.bottom - plot.y(n), 2); // so that a rare wait can be seen
    const colour = tint(i >= places[0] ? "waiting" : "joined");
    return n > 0 && svg("rect", { ...colour, x: x(i) + 2, y: plot.bottom - height, width: width - 4, height, rx: 2 });
  });
  const every = Math.ceil(44 / width);
  const ticks = bounds.slice(0, shown.length - 1).map((bound, i) => i % every === 0 && plot.tick(x(i + 1), bound.text, "middle"));
  const markers = limits.map((limit, i) => {
    const [at, top] = [x(places[i]), 15 * (limits.length - 1 - i)];
    const label = at > plot.left + 110 ? { x: at - 6, "text-anchor": "end" } : { x: at + 6 };
    return svg("g", { class: "limit" },
      svg("line", { x1: at, x2: at, y1: top + 2, y2: plot.bottom }),
      svg("text", { ...label, y: top + 11 }, `${limit.name} ${limit.text}`));
  });
  plot.draw("Rows by how long their last partner took", ticks, bars, markers);
}
