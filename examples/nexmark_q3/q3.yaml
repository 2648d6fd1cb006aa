# Nexmark q3: auctions in category 10, with their seller if from OR, ID or CA.
name: nexmark-q3
match: all
lateness: 4s
sources:
  persons:
    key: id
    time: dateTime
    where: state in ["OR", "ID", "CA"]
    unmatched: drop
  auctions:
    key: seller
    time: dateTime
    where: category == 10
    before: 1s
    after: 1m
    unmatched: drop
select: [persons:name, persons:city, persons:state, auctions:id]
