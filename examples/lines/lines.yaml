# A row for each line of an order, priced from a subject of product changes.
name: lines
sources:
  orders:
    from: {subject: store.orders, create: true}
    each: lines as line
tables:
  products:
    from: {subject: store.products, create: true}
    key: sku
    by: orders:line.sku
    delete_when: withdrawn == true
compute:
  amount: orders.line.quantity * products.price
select: [orders:id, products:sku, products:name, orders:line.quantity as quantity, amount]
