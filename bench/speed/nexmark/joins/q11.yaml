# Nexmark q11: how many bids a user made in each session, which ends after 10 s without a bid.
name: nexmark-q11
sources:
  bids:
    time: dateTime
key: bidder
window: {gap: 10s}
lateness: 4s
compute:
  bid_count: len(bids)
  starttime: time(field("$window.start")) * 1000
  endtime: time(field("$window.end")) * 1000
select: [bidder, bid_count, starttime, endtime]
