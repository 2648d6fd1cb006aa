name: unpaid
sources:
  orders:   {from: orders.created, key: id, time: at, dedupe: id}
  payments: {from: payments.captured, key: order_id, time: at, dedupe: id, optional: true}
tables:
  customers: {bucket: CUSTOMERS, by: orders:customer_id, optional: true}
match: collect
timeout: 15m
compute:
  due: orders.total - sum(payments, .amount)
where: due > 0
select: [orders:id, customers:name, customers:region, due]
output:
  subject: billing.unpaid.{region}
