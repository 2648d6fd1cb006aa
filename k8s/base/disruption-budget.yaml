apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: jetjoin-worker
spec:
  maxUnavailable: 1
  # No worker is ready while NATS is down, and that must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: jetjoin
      app.kubernetes.io/component: worker
