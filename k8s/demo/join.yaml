name: people
sources:
  gender: {fields: [id, gender]}
  age:    {fields: [id, age]}
select: [gender, age]

# These two decide the workers' memory limit: see ../base/deployment.yaml.
shards: 8
max_waiting: 32MB

# A copy on each NATS server, so that the join outlives any one of them.
replicas: 3
