apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: jetjoin-worker
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jetjoin
      app.kubernetes.io/component: worker
  podMetricsEndpoints:
    - {port: http, path: /metrics, interval: 15s}
