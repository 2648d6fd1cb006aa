name: second
key: id
shards: 2
sources: {rows: {from: {join: first}}, c: {from: own.c}}
select: [id, rows:name]
timeout: 3650d
retries: 0
keep: 3650d
output: {max_age: 3650d}
