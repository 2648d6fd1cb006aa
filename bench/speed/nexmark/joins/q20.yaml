# Nexmark q20: each bid with its auction, where that is in category 10.
name: nexmark-q20
match: all
lateness: 4s
sources:
  auctions:
    key: id
    time: dateTime
    where: category == 10
    unmatched: drop
  bids:
    key: auction
    time: dateTime
    before: 1s
    after: 1m
    unmatched: drop
select:
  - bids:auction
  - bids:bidder
  - bids:price
  - bids:dateTime as bidTime
  - bids:extra as bidExtra
  - auctions:itemName
  - auctions:description
  - auctions:initialBid
  - auctions:reserve
  - auctions:dateTime as auctionTime
  - auctions:expires
  - auctions:seller
  - auctions:category
  - auctions:extra as auctionExtra
