apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: jetjoin
spec:
  groups:
    # Every kind of problem in the verdict raises an alert. Those left out here have one of their own.
    # While no worker reports, the last verdict stands, so that restarts do not begin an alert's wait anew.
    - name: jetjoin-health
      rules:
        - alert: JetjoinBlocked
          expr: |
            (max by (namespace, join, kind) (jetjoin_problems{health="blocked", kind!~"crash_loop|unowned|shard_stopped|no_room|log_full"})
              or max by (namespace, join, kind) (last_over_time(jetjoin_problems{health="blocked", kind!~"crash_loop|unowned|shard_stopped|no_room|log_full"}[10m]))) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Join {{ $labels.join }} is blocked by {{ $labels.kind }}. Run worker status for the cause and the remedy.

        # The workers of such a join answer few scrapes, so one is enough.
        - alert: JetjoinCrashLoop
          expr: max by (namespace, join) (max_over_time(jetjoin_problems{kind="crash_loop"}[15m])) > 0
          labels: {severity: critical}
          annotations:
            summary: The workers of join {{ $labels.join }} keep dying. See whether they run out of memory.

        # A single overflow is a problem for as little as five minutes.
        - alert: JetjoinDegraded
          expr: |
            (max by (namespace, join, kind) (jetjoin_problems{health="degraded", kind!~"missed_messages|maybe_missed_messages|different_files"})
              or max by (namespace, join, kind) (last_over_time(jetjoin_problems{health="degraded", kind!~"missed_messages|maybe_missed_messages|different_files"}[10m]))) > 0
          for: 3m
          labels: {severity: warning}
          annotations:
            summary: Join {{ $labels.join }} is degraded by {{ $labels.kind }}. Run worker status for the cause and the remedy.

        - alert: JetjoinDifferentFiles
          expr: max by (namespace, join) (jetjoin_problems{kind="different_files"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: The workers of join {{ $labels.join }} have had different files for longer than a rollout takes.

    - name: jetjoin-progress
      rules:
        - alert: JetjoinNoWorkers
          expr: |
            max by (namespace, join) (max_over_time(jetjoin_build_info[7d]))
              unless max by (namespace, join) (jetjoin_build_info)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No worker of join {{ $labels.join }} answers. Read the pods' logs.

        - alert: JetjoinCannotReadStatus
          expr: max by (namespace, join) (jetjoin_status_up) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No worker can read the state of join {{ $labels.join }}. Check NATS.

        - alert: JetjoinShardsUnowned
          expr: max by (namespace, join) (jetjoin_unowned_shards or jetjoin_problems{kind="unowned"}) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Join {{ $labels.join }} has a shard, a router or a forwarder with no owner. Run worker status.

        # A stopped shard never recovers by itself, so waiting longer gains nothing.
        - alert: JetjoinShardStopped
          expr: max by (namespace, join, shard) (jetjoin_shard_stopped) > 0
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: Shard {{ $labels.shard }} of join {{ $labels.join }} has stopped. Run worker status to see why.

        - alert: JetjoinNoRoom
          expr: max by (namespace, join) (jetjoin_blocked or jetjoin_shard_log_full) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Join {{ $labels.join }} is held up by a full stream or full storage. Run worker status to see which.

        # A backlog that shrinks is a fleet catching up, and needs nobody.
        - alert: JetjoinFallingBehind
          expr: |
            max by (namespace, join, shard) (jetjoin_backlog_messages) > 10000
              unless max by (namespace, join, shard) (jetjoin_backlog_messages)
                < max by (namespace, join, shard) (jetjoin_backlog_messages offset 5m)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Shard {{ $labels.shard }} of join {{ $labels.join }} is not catching up. Add workers, or look for a hot key.

        - alert: JetjoinRouterFallingBehind
          expr: |
            max by (namespace, join, source) (jetjoin_router_backlog_messages) > 10000
              unless max by (namespace, join, source) (jetjoin_router_backlog_messages)
                < max by (namespace, join, source) (jetjoin_router_backlog_messages offset 5m)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The router of join {{ $labels.join }} is not catching up on {{ $labels.source }}. More workers do not help it.

        # A worker repeats its process's figures for each of its joins.
        - alert: JetjoinOverMemory
          expr: max by (namespace, pod) (jetjoin_memory_bytes / jetjoin_memory_limit_bytes) > 0.92
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Worker {{ $labels.pod }} cannot keep within its memory, and may be killed. Give it more.

        # Merging files can take as much room again as they have.
        - alert: JetjoinDiskFilling
          expr: max by (namespace, pod) (jetjoin_disk_bytes) > min by (namespace, pod) (jetjoin_disk_free_bytes)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Worker {{ $labels.pod }} has less room left under --spill-dir than its files take. A full disk blocks its shards.

    - name: jetjoin-records
      rules:
        # Only a join whose file sets max_waiting exports that limit.
        - alert: JetjoinNearMaxWaiting
          expr: |
            max by (namespace, join, shard) (jetjoin_waiting_bytes)
              / on (namespace, join) group_left max by (namespace, join) (jetjoin_max_waiting_bytes) > 0.8
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Shard {{ $labels.shard }} of join {{ $labels.join }} is near max_waiting, past which records overflow.

        - alert: JetjoinManyDeadLetters
          expr: |
            sum by (namespace, join, source) (rate(jetjoin_dead_letters_total[10m]))
              > 0.05 * sum by (namespace, join, source) (rate(jetjoin_records_total[10m]))
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Over 5% of {{ $labels.source }} in join {{ $labels.join }} becomes dead letters. Run worker tail --dead.

        # These counters keep their values when they move between pods. increase() looks at each pod
        # alone, and would miss a step during the move. Loss is likeliest during an outage, so each is also
        # held against its samples from before the last hour. The verdict needs no earlier sample at all.
        - alert: JetjoinRecordsLost
          expr: |
            max by (namespace, join, shard, source) (jetjoin_records_lost_total)
              > min by (namespace, join, shard, source) (min_over_time(jetjoin_records_lost_total[1h]))
            or max by (namespace, join, shard, source) (jetjoin_records_lost_total)
              > max by (namespace, join, shard, source) (max_over_time(jetjoin_records_lost_total[7d] offset 1h))
          labels: {severity: critical}
          annotations:
            summary: Shard {{ $labels.shard }} of join {{ $labels.join }} was resumed without some records of {{ $labels.source }}.

        - alert: JetjoinRouterMissedMessages
          expr: |
            max by (namespace, join, source) (jetjoin_router_missed_messages_total)
              > min by (namespace, join, source) (min_over_time(jetjoin_router_missed_messages_total[1h]))
            or max by (namespace, join, source) (jetjoin_router_missed_messages_total)
              > max by (namespace, join, source) (max_over_time(jetjoin_router_missed_messages_total[7d] offset 1h))
            or on (namespace, join) max by (namespace, join) (jetjoin_problems{kind="missed_messages"}) > 0
          labels: {severity: critical}
          annotations:
            summary: Messages of {{ or $labels.source "a source" }} were deleted before join {{ $labels.join }} read them. Keep them longer.

        - alert: JetjoinRouterMayHaveMissedMessages
          expr: |
            max by (namespace, join, source) (jetjoin_router_unsure_messages_total)
              > min by (namespace, join, source) (min_over_time(jetjoin_router_unsure_messages_total[1h]))
            or max by (namespace, join, source) (jetjoin_router_unsure_messages_total)
              > max by (namespace, join, source) (max_over_time(jetjoin_router_unsure_messages_total[7d] offset 1h))
            or on (namespace, join) max by (namespace, join) (jetjoin_problems{kind="maybe_missed_messages"}) > 0
          labels: {severity: warning}
          annotations:
            summary: The stream of {{ or $labels.source "a source" }} deleted messages before join {{ $labels.join }} read them, and some may be its own. Keep them longer.
