# Each order with its payment, by the order's id.
name: paid
sources:
  orders:   {from: {subject: web.orders, create: true}, key: id, time: at}
  payments: {from: {subject: web.payments, create: true}, key: order_id, time: at}
timeout: 1h
retries: 0
select: [orders:id, orders:parcel, payments:amount, payments:at]
