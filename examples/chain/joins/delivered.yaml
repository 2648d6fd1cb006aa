# Each paid order with the scan of its parcel at the door, by the parcel's number.
name: delivered
sources:
  paid:  {from: {join: paid}, time: at}
  scans: {from: {subject: web.scans, create: true}, time: at}
key: parcel
timeout: 3d
retries: 0
select: [paid:id, paid:amount, scans:signed_by]
