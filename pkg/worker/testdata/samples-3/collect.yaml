name: j
key: id
shards: 1
select: [id, 'a:n as a', 'b:n as b']
sources: {a: {}, b: {}}
match: collect
timeout: 4s
keep: 3650d
output: {max_age: 3650d, pack: 1}
