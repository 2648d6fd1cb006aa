name: people
sources:
  gender: {fields: [id, gender]}
  age:    {fields: [id, age]}
select: [gender, age]

# The most workers that can share the join.
shards: 8
