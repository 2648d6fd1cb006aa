name: silent
sources:
  beats: {from: devices.heartbeats, time: at}
key: device
window: {gap: 5m}
compute:
  last_seen: last(beats).at
  battery: last(beats).battery
select: [device, last_seen, battery, $window.end as noticed]
output:
  subject: alerts.silent.{device}
