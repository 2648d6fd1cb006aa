# Nexmark q12: how many bids a user made in each 10 s, by the time at which the bids arrived.
name: nexmark-q12
sources:
  bids:
    key: bidder
window: 10s
compute:
  bid_count: len(bids)
select: [bidder, bid_count, $window.start as starttime, $window.end as endtime]
