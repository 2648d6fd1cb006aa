# Nexmark q8: persons who opened an auction in the 10 s window in which they registered, once each.
# The window's start is part of the key, and a seller's later auctions in it are repeats.
name: nexmark-q8
timeout: 10s
retries: 0
lateness: 4s
sources:
  persons:
    compute:
      window: dateTime - dateTime % 10000
    key: [id, window]
    time: dateTime
    unmatched: drop
  auctions:
    compute:
      window: dateTime - dateTime % 10000
    key: [seller, window]
    time: dateTime
    dedupe: seller
    unmatched: drop
select: [persons:id, persons:name, persons:window as starttime]
