# Nexmark q13: each bid with a static table's row for auction % 10000.
name: nexmark-q13
sources:
  bids:
    compute:
      slot: auction % 10000
tables:
  side:
    key: key
    by: bids:slot
    unmatched: drop
select: [bids:auction, bids:bidder, bids:price, bids:dateTime, side:value]
