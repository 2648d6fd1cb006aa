name: people
sources:
  gender: {fields: [id, gender]}
  age:    {fields: [id, age]}
select: [gender, age]

# The most workers that can share the join.
shards: 8

# A copy on each NATS server, so that the join outlives any one of them.
replicas: 3
