# Nexmark q5, second join: the auctions with the most bids. The counts of one window have one start.
name: nexmark-q5-hottest
sources:
  counts: {from: {join: nexmark-q5-counts}, time: start}
key: []
window: 2s
lateness: 0s
compute:
  num: max(counts, .num)
  auctions: map(filter(counts, .num == num), .auction)
select: [auctions, num]
