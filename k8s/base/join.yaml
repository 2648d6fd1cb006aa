name: people
sources:
  gender: {fields: [id, gender]}
  age:    {fields: [id, age]}
select: [gender, age]

# These two decide the workers' memory limit: see deployment.yaml.
shards: 8
max_waiting: 32MB
