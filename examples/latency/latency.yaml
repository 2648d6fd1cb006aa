# How long each request took, from headers and stored times. The bodies may be anything.
name: latency
key: $header.Request-Id
timeout: 30s
retries: 0
sources:
  requests:
    from: {subject: rpc.requests, create: true}
    format: text
    time: $time
  replies:
    from: {subject: rpc.replies, create: true}
    format: text
    time: $time
compute:
  ms: round((time(replies) - time(requests)) * 1000)
select:
  - $header.Request-Id as id
  - requests:$header.Method as method
  - replies:$header.Status as status
  - ms
