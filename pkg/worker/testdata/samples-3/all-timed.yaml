name: j
key: id
shards: 1
select: [id, 'a:n as a', 'b:n as b']
sources: {a: {time: t}, b: {time: t, optional: true}}
lateness: 100ms
idle: 1s
match: all
timeout: 4s
keep: 3650d
output: {max_age: 3650d, pack: 5}
