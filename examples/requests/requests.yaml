# One row a request. Its status is null if no response came within five seconds.
name: requests
key: trace.id
timeout: 5s
retries: 0
sources:
  requests:  {time: ms}
  responses: {time: ms, optional: true}
select: [trace.id as trace, requests:path, responses:status]
