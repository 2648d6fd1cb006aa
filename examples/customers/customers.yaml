# Each order with its customer and that customer's region, from two KV buckets.
name: customers
sources:
  orders:
    from: {subject: shop.orders, create: true}
tables:
  customers: {bucket: CUSTOMERS, by: orders:customer_id, fields: [name, region]}
  regions: {bucket: REGIONS, by: customers:region, optional: true}
select: [orders:id, customers:name, regions:name as region, regions:warehouse]
