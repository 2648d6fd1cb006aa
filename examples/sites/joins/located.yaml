# Each reading with the site of its sensor.
name: located
sources:
  readings: {from: sensors.readings, time: at}
tables:
  sensors: {bucket: SENSORS, by: readings:sensor}
select: [sensors:site, readings:at, readings:celsius]
