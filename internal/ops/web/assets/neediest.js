// Picks the shards that most need a look, and keeps to them until others clearly need it more.

// A shard gives up its tile only to one whose need is greater by this much.
const margin = 0.05;
// A tiled shard's need falls by no more than this in a second, so a backlog that comes and goes keeps its tile.
const fallPerSecond = 0.01;
// The backlog that counts for as much as a third of a shard's limit.
const largeBacklog = 50000;
// What a shard must hold beyond the average to count for as much as a fifth of a limit.
const largeExcess = 50e6;

// fullness returns the share that a shard has used of the limit that it is nearest to, and that limit's name.
// It returns nothing if the join file sets no limit.
export function fullness(shard, view) {
  return [
    { name: "max_waiting", bytes: shard.held_bytes, limit: view.max_waiting },
    ...shard.tables.map((table) => ({ name: "max_held", bytes: table.bytes, limit: table.max_held })),
  ].filter(({ limit }) => limit > 0)
    .map(({ name, bytes, limit }) => ({ name, used: Math.min(bytes / limit, 1) }))
    .sort((a, b) => b.used - a.used)[0];
}

export function troubleOf({ owner, moving, stopped, trouble, full, tables }) {
  if (stopped) return "stopped";
  if (trouble) return "failing";
  if (full) return "log full";
  if (tables.some((table) => table.full)) return "table full";
  return !owner && !moving && "no owner";
}

// needOf is on the scale of fullness: 1 is a shard at its limit.
function needOf(shard, view) {
  if (troubleOf(shard)) return 1 + 2 * margin;
  const behind = shard.growing ? 0.8 : (2 / 3) * shard.backlog / (shard.backlog + largeBacklog);
  const excess = Math.max(shard.held_bytes - view.held_bytes / view.shards.length, 0);
  return Math.max(fullness(shard, view)?.used ?? 0, behind, 0.4 * excess / (excess + largeExcess));
}

export class Neediest {
  #needs = new Map(); // of the shards that were picked last
  #time = 0;

  // pick returns the numbers of n shards: first those that are in trouble or half full, and otherwise in their order.
  pick(view, n) {
    const time = Date.parse(view.time) / 1000;
    const fall = fallPerSecond * Math.max(time - this.#time, 0);
    const ranked = view.shards.map((shard) => {
      const before = this.#needs.get(shard.shard);
      // What a shard needed while it was in trouble is forgotten once that is over.
      const need = Math.max(needOf(shard, view), before <= 1 ? before - fall : 0);
      return { shard: shard.shard, need, rank: need + (before === undefined ? 0 : margin) };
    }).sort((a, b) => b.rank - a.rank).slice(0, n);
    [this.#needs, this.#time] = [new Map(ranked.map(({ shard, need }) => [shard, need])), time];
    const isUrgent = ({ need }) => need >= 0.5;
    return ranked.sort((a, b) => isUrgent(b) - isUrgent(a) || a.shard - b.shard).map(({ shard }) => shard);
  }
}
