name: j
key: id
shards: 1
select: [id, 'a:n as a', 'b:n as b']
sources: {a: {}, b: {}}
timeout: 1s
retries: 3
keep: 3650d
output: {max_age: 3650d, pack: 5}
