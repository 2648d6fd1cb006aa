# Nexmark q7, last join: a row for each of the bids that tie.
name: nexmark-q7
sources:
  highest: {from: {join: nexmark-q7-highest}, each: best as bid}
select: [bid.auction as auction, bid.price as price, bid.bidder as bidder, bid.dateTime as dateTime, bid.extra as extra]
