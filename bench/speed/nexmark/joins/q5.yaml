# Nexmark q5, last join: a row for each of the auctions that tie.
name: nexmark-q5
sources:
  hottest: {from: {join: nexmark-q5-hottest}, each: auctions as auction}
select: [auction, num]
