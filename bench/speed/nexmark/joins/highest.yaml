# Nexmark q7, first join: the bids with the highest price in each 10 s.
name: nexmark-q7-highest
sources:
  bids:
    time: dateTime
key: []
window: 10s
lateness: 4s
compute:
  top: max(bids, .price)
  best: filter(bids, .price == top)
select: [best]
