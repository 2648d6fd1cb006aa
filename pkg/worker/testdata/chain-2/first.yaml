name: first
key: id
shards: 2
sources: {a: {from: own.a}, b: {from: own.b}}
tables:
  names: {bucket: NAMES, by: a:id, where: active, optional: true, wait: 0s}
select: [id, names:name]
timeout: 3650d
retries: 0
keep: 3650d
output: {max_age: 3650d, subject: rows}
