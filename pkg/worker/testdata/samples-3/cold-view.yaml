name: j
shards: 1
keep: 3650d
output: {max_age: 3650d, subject: rows, create: true}
tables: {a: {key: id}, b: {key: n, many: id}}
settle: 5s
compute: {total: 'sum(b, .n)'}
select: [id, total]
