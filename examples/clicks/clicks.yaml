# One row for each click that follows its impression within ten minutes.
name: clicks
match: all
key: impression
sources:
  impressions:
    time: at
    unmatched: drop # most are never clicked: count them, and keep no dead letter
  clicks:
    time: at
    before: 0s
    after: 10m
select: [impression, impressions:campaign, clicks:target, clicks:at as clicked_at]
