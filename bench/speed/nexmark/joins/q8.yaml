# Nexmark q8: persons who opened an auction in the 10 s window in which they registered, once each.
name: nexmark-q8
sources:
  persons:
    key: id
    time: dateTime
    unmatched: drop
  auctions:
    key: seller
    time: dateTime
    unmatched: drop
window: 10s
lateness: 4s
compute:
  name: first(persons).name
  starttime: time(field("$window.start")) * 1000
select: [id, name, starttime]
