// Picks the shards that most need a look, and keeps to them until others clearly need it more.

// A shard gives up its tile only to one whose need is greater by this much.
const margin = 0.05;
// A tiled shard's need falls by no more than this in a second, so a backlog that comes and goes keeps its tile.
const fallPerSecond = 0.01;
// The backlog that counts for as much as a third of a shard's limit.
const largeBacklog = 50000;

// fullness returns the share that a shard has used of the limit that it is nearest to, and that limit's name.
export function fullness(shard, view) {
  const limits = [
    { name: "max_waiting", used: shard.held_bytes / view.max_waiting },
    ...shard.tables.map((table) => ({ name: "max_held", used: table.max_held > 0 ? table.bytes / table.max_held : 0 })),
  ];
  return limits.reduce((most, limit) => (limit.used > most.used ? limit : most));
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
  return Math.max(Math.min(fullness(shard, view).used, 1), behind);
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
