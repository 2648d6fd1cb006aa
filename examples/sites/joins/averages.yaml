# Each site's average over the last ten minutes, every five minutes.
name: averages
sources:
  located: {from: {join: located}, time: at}
key: site
window: {size: 10m, every: 5m}
compute:
  celsius: round(avg(located, .celsius), 1)
select: [site, $window.end as until, celsius]
