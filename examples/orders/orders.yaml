# One row an order, with all the payments made within an hour of it.
name: orders
match: collect
sources:
  orders:
    key: id
    time: placed_at
    types: {total: number}
  payments:
    key: order_id
    time: paid_at
    before: 0s
    after: 1h
    optional: true # an unpaid order gets a row too, with empty arrays
select:
  - id
  - orders:total
  - payments:method as methods
  - payments:amount as amounts
