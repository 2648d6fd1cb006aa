# The current state of each device, from the buckets of four services.
name: devices
tables:
  registry: {bucket: REGISTRY}
  reports:  {bucket: REPORTS, by: registry:$key, optional: true}
  models:   {bucket: MODELS, by: registry:model}
  alarms:   {bucket: ALARMS, many: device}
compute:
  online: reports != nil
  outdated: online and reports.firmware != models.firmware
select: [registry:$key as id, registry:site, online, outdated, alarms:text as alarms]
output:
  subject: $KV.DEVICES.{id}
  create: true
