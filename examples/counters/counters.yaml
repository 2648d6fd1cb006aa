name: counters
sources:
  views: {from: web.views, time: at}
key: page
window: {size: 1d, zone: Europe/Paris, updates: 1s}
compute:
  day: extract(rfc3339(time(field("$window.start")) + 12 * 3600), `^(.{10})`)
  count: len(views)
  visitors: len(distinct(views, .user))
select: [page, day, count, visitors, $window.final as final]
output:
  subject: $KV.COUNTERS.{page}.{day}
