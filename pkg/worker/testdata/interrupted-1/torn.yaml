name: j
key: id
shards: 1
select: [id]
timeout: 1h
retries: 0
sources: {a: {time: t}, b: {time: t}}
lateness: 0s
idle: 3650d
keep: 3650d
output: {max_age: 3650d}
