name: j
key: id
shards: 1
select: [id]
timeout: 3650d
retries: 0
sources: {a: {}, b: {where: paid}}
keep: 3650d
output: {max_age: 3650d}
