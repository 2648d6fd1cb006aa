name: revenue
sources:
  orders:  {from: orders.created, time: at}
  refunds: {from: refunds.issued, time: at, optional: true}
key: region
window: 1h
compute:
  count: len(orders)
  net: sum(orders, .total) - sum(refunds, .amount)
select: [region, $window.start as hour, count, net]
