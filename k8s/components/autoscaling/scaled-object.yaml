apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: jetjoin-worker
spec:
  scaleTargetRef:
    name: jetjoin-worker
  # Never zero: it takes a worker to fire timeouts, and to report the backlog.
  minReplicaCount: 2
  # The join's shards. Any further worker would only stand by.
  maxReplicaCount: 8
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each step moves shards, so shrink slowly.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies:
            - {type: Pods, value: 1, periodSeconds: 120}
  triggers:
    # KEDA's own JetStream scaler counts un-acked messages as lag. Here those are
    # records that wait for a partner, which no number of workers makes fewer.
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        # The max counts a shard once while it moves between pods.
        query: sum(max by (shard) (jetjoin_backlog_messages{join="people"}))
        # Unread messages a worker.
        threshold: "10000"
        # No data is a fault, not an empty backlog: keep the workers.
        ignoreNullValues: "false"
