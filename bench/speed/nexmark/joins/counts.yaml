# Nexmark q5, first join: each auction's bids in the last 10 s, every 2 s.
name: nexmark-q5-counts
sources:
  bids:
    time: dateTime
key: auction
window: {size: 10s, every: 2s}
lateness: 4s
compute:
  num: len(bids)
select: [auction, num, $window.start as start]
