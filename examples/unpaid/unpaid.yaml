# The orders that are not paid in full after 15 minutes, with what is due, by region.
name: unpaid
match: collect
shards: 1
sources:
  orders:
    from: {subject: orders.created, create: true}
    key: id
    time: at
    where: status != "test"
    dedupe: event_id
  payments:
    from: {subject: payments.captured, create: true}
    key: order_id
    time: at
    before: 0s
    after: 15m
    optional: true
compute:
  due: orders.total - sum(payments, .amount)
where: due > 0
select: [orders:id, orders:region, due]
output:
  subject: billing.unpaid.{region}
  create: true
