# Each new order in a database, with its customer from the same database.
name: shop
sources:
  orders:
    from: {subject: shop.public.orders, create: true}
    format: debezium
    where: field("$op") != "u"
tables:
  customers:
    from: {subject: shop.public.customers, create: true}
    format: debezium
    key: id
    by: orders:customer_id
select: [orders:id, orders:total, orders:placed, customers:name, customers:notes]
