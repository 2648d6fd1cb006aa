name: j
shards: 1
keep: 3650d
output: {max_age: 3650d, subject: rows, create: true}
key: id
sources: {a: {dedupe: n}, b: {}}
match: all
timeout: 20s
select: [id, 'a:n as a', 'b:n as b']
