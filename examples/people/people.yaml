# Storm's single join. The key is the field that both sources declare: id.
name: people
sources:
  gender: {fields: [id, gender]}
  age:    {fields: [id, age], types: {age: number}}
select: [gender, age]
