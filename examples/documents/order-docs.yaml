# One document for each order in a database, with its lines and its customer.
name: order-docs
tables:
  orders:
    from: {subject: shop.public.orders, create: true}
    format: debezium
    key: id
  lines:
    from: {subject: shop.public.order_lines, create: true}
    format: debezium
    key: id
    many: order_id
  products:
    from: {subject: shop.public.products, create: true}
    format: debezium
    key: id
    by: lines:product_id
  customers:
    from: {subject: shop.public.customers, create: true}
    format: debezium
    key: id
    by: orders:customer_id
    optional: true
compute:
  items: >-
    map(lines, ({name: .products.name, quantity: .quantity}))
  total: sum(lines, .quantity * .products.price)
select: [orders:id, orders:status, customers:name as customer, items, total]
output:
  subject: $KV.ORDER_DOCS.{id}
  create: true
