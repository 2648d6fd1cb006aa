# Each payment in euros, at the rate that was in force when it was made.
name: rates
sources:
  payments:
    time: at
    types: {amount: number}
tables:
  rates:
    key: currency
    by: currency
    time: since
    types: {eur: number}
compute:
  euros: round(payments.amount * rates.eur, 2)
select: [payments:id, payments:amount, currency, rates:eur as rate, euros]
