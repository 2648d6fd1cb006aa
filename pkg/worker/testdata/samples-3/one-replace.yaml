name: j
key: id
shards: 1
select: [id, 'a:n as a', 'b:n as b']
sources: {a: {}, b: {}, c: {optional: true}}
timeout: 1s
retries: 3
duplicates: replace
keep: 3650d
output: {max_age: 3650d, pack: 1}
