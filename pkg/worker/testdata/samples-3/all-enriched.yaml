name: j
key: id
shards: 1
select: [id, 'a:n as a', 'b:n as b', label]
sources:
  a: {from: {subject: a, create: true}, dedupe: {by: [id], within: 3650d}}
  b: {from: {subject: b, create: true}}
tables:
  c: {bucket: C, by: a:id, wait: 2s, optional: true}
compute: {label: 'upper(c.name ?? "none")'}
match: all
timeout: 4s
keep: 3650d
output: {max_age: 3650d, pack: 5, subject: rows, create: true}
