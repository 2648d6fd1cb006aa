name: j
shards: 1
keep: 3650d
output: {max_age: 3650d, subject: rows, create: true}
key: id
sources: {a: {}, b: {optional: true}}
window: {gap: 20s}
compute: {total: 'sum(a, .n) + sum(b, .n)'}
select: [id, total]
