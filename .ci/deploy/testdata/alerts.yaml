# Unit tests of k8s/components/alerts, for promtool. Each step lists all the alerts
# that fire, so a case also shows that the other rules stay quiet.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a join loses all its workers, and another only one
    interval: 1m
    input_series:
      - {series: 'jetjoin_build_info{join="a", pod="1"}', values: 1x9 stale}
      - {series: 'jetjoin_build_info{join="b", pod="2"}', values: 1x9 stale}
      - {series: 'jetjoin_build_info{join="b", pod="3"}', values: 1x30}
    promql_expr_test:
      - eval_time: 14m
        expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 16m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinNoWorkers", join="a"}', value: 1}]

  - name: no worker reaches NATS, after one still did
    interval: 1m
    input_series:
      - {series: 'jetjoin_status_up{join="a", pod="1"}', values: 0x30}
      - {series: 'jetjoin_status_up{join="a", pod="2"}', values: 1x9 0x20}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 16m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinCannotReadStatus", join="a"}', value: 1}]

  - name: shards are unowned for a handover, and then for good
    interval: 1m
    input_series:
      - {series: 'jetjoin_unowned_shards{join="a"}', values: 0 2 2 0x6 1x20}
    promql_expr_test:
      - {eval_time: 2m, expr: *firing, exp_samples: []}
      - eval_time: 16m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinShardsUnowned", join="a"}', value: 1}]

  - name: a shard stops
    interval: 1m
    input_series:
      - {series: 'jetjoin_shard_stopped{join="a", shard="0"}', values: 0x10}
      - {series: 'jetjoin_shard_stopped{join="a", shard="1"}', values: 0x4 1x5}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - eval_time: 7m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinShardStopped", join="a", shard="1"}', value: 1}]

  - name: one backlog grows, one shrinks and one is small
    interval: 1m
    input_series:
      - {series: 'jetjoin_backlog_messages{join="a", shard="0"}', values: 20000+1000x30}
      - {series: 'jetjoin_backlog_messages{join="a", shard="1"}', values: 900000-1000x30}
      - {series: 'jetjoin_backlog_messages{join="a", shard="2"}', values: 0+10x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 16m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinFallingBehind", join="a", shard="0"}', value: 1}]

  - name: the router is stuck on one source and catches up on another
    interval: 1m
    input_series:
      - {series: 'jetjoin_router_backlog_messages{join="a", source="x"}', values: 20000x30}
      - {series: 'jetjoin_router_backlog_messages{join="a", source="y"}', values: 900000-1000x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 16m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinRouterFallingBehind", join="a", source="x"}', value: 1}]

  - name: one worker is over its memory, and another is short of disk
    interval: 1m
    input_series:
      - {series: 'jetjoin_memory_bytes{join="a", pod="1"}', values: 95x15}
      - {series: 'jetjoin_memory_bytes{join="b", pod="1"}', values: 95x15}
      - {series: 'jetjoin_memory_bytes{join="a", pod="2"}', values: 89x15}
      - {series: 'jetjoin_memory_limit_bytes{join="a", pod="1"}', values: 100x15}
      - {series: 'jetjoin_memory_limit_bytes{join="b", pod="1"}', values: 100x15}
      - {series: 'jetjoin_memory_limit_bytes{join="a", pod="2"}', values: 100x15}
      - {series: 'jetjoin_disk_bytes{join="a", pod="1"}', values: 0x15}
      - {series: 'jetjoin_disk_bytes{join="a", pod="2"}', values: 60x15}
      - {series: 'jetjoin_disk_free_bytes{join="a", pod="1"}', values: 0x15}
      - {series: 'jetjoin_disk_free_bytes{join="a", pod="2"}', values: 40x15}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="JetjoinOverMemory", pod="1"}', value: 1}
          - {labels: '{alertname="JetjoinDiskFilling", pod="2"}', value: 1}

  - name: one shard nears max_waiting
    interval: 1m
    input_series:
      - {series: 'jetjoin_max_waiting_bytes{join="a", pod="1"}', values: 100x10}
      - {series: 'jetjoin_max_waiting_bytes{join="a", pod="2"}', values: 100x10}
      - {series: 'jetjoin_waiting_bytes{join="a", pod="1", shard="0"}', values: 90x10}
      - {series: 'jetjoin_waiting_bytes{join="a", pod="2", shard="1"}', values: 70x10}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - eval_time: 6m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinNearMaxWaiting", join="a", shard="0"}', value: 1}]

  - name: 6% of one source dies, for two reasons, and 2% of another
    interval: 1m
    input_series:
      - {series: 'jetjoin_records_total{join="a", source="x"}', values: 0+100x30}
      - {series: 'jetjoin_records_total{join="a", source="y"}', values: 0+100x30}
      - {series: 'jetjoin_dead_letters_total{join="a", source="x", reason="timeout"}', values: 0+3x30}
      - {series: 'jetjoin_dead_letters_total{join="a", source="x", reason="late"}', values: 0+3x30}
      - {series: 'jetjoin_dead_letters_total{join="a", source="y", reason="timeout"}', values: 0+2x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinManyDeadLetters", join="a", source="x"}', value: 1}]

  - name: an old loss moves to another pod, and a new one shows only on a third
    interval: 1m
    input_series:
      - {series: 'jetjoin_records_lost_total{join="a", pod="1", shard="0", source="x"}', values: 5x4 stale}
      - {series: 'jetjoin_records_lost_total{join="a", pod="2", shard="0", source="x"}', values: _x5 5x4 stale}
      - {series: 'jetjoin_records_lost_total{join="a", pod="3", shard="0", source="x"}', values: _x10 8x80}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 11m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinRecordsLost", join="a", shard="0", source="x"}', value: 1}]
      - {eval_time: 75m, expr: *firing, exp_samples: []}

  - name: the router misses messages
    interval: 1m
    input_series:
      - {series: 'jetjoin_router_missed_messages_total{join="a", source="x"}', values: 3x9 7x80}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 11m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinRouterMissedMessages", join="a", source="x"}', value: 1}]
      - {eval_time: 75m, expr: *firing, exp_samples: []}

  - name: a shared stream deletes messages that may be the source's
    interval: 1m
    input_series:
      - {series: 'jetjoin_router_unsure_messages_total{join="a", source="x"}', values: 3x9 7x80}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 11m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinRouterMayHaveMissedMessages", join="a", source="x"}', value: 1}]

  - name: one join has no room for rows, and another a full log
    interval: 1m
    input_series:
      - {series: 'jetjoin_blocked{join="a"}', values: 1x9 0x9}
      - {series: 'jetjoin_blocked{join="b"}', values: 0x19}
      - {series: 'jetjoin_shard_log_full{join="b", shard="3"}', values: 1x9 0x9}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="JetjoinNoRoom", join="a"}', value: 1}
          - {labels: '{alertname="JetjoinNoRoom", join="b"}', value: 1}
      - {eval_time: 12m, expr: *firing, exp_samples: []}

  - name: the verdict has a problem with no alert of its own, one with, and one that is over
    interval: 1m
    input_series:
      - {series: 'jetjoin_problems{join="a", health="blocked", kind="source_unreadable"}', values: 1x9 0x9}
      - {series: 'jetjoin_problems{join="a", health="blocked", kind="no_room"}', values: 1x9 0x9}
      - {series: 'jetjoin_problems{join="a", health="degraded", kind="overflow"}', values: 1x4 0x14}
    promql_expr_test:
      - {eval_time: 2m, expr: *firing, exp_samples: []}
      - eval_time: 4m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinDegraded", join="a", kind="overflow"}', value: 1}]
      - eval_time: 6m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinBlocked", join="a", kind="source_unreadable"}', value: 1}]
      - {eval_time: 12m, expr: *firing, exp_samples: []}

  - name: one rollout ends, and another does not
    interval: 1m
    input_series:
      - {series: 'jetjoin_problems{join="a", health="degraded", kind="different_files"}', values: 1x19 0x20}
      - {series: 'jetjoin_problems{join="b", health="degraded", kind="different_files"}', values: 1x40}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - eval_time: 31m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinDifferentFiles", join="b"}', value: 1}]

  - name: records are lost during an outage of two hours, and an older loss stays as it was
    interval: 1m
    input_series:
      - {series: 'jetjoin_router_missed_messages_total{join="a", pod="1", source="x"}', values: 0x9 stale}
      - {series: 'jetjoin_router_missed_messages_total{join="a", pod="2", source="x"}', values: _x130 7x80}
      - {series: 'jetjoin_router_unsure_messages_total{join="a", pod="1", source="x"}', values: 0x9 stale}
      - {series: 'jetjoin_router_unsure_messages_total{join="a", pod="2", source="x"}', values: _x130 7x80}
      - {series: 'jetjoin_records_lost_total{join="a", pod="1", shard="0", source="x"}', values: 0x9 stale}
      - {series: 'jetjoin_records_lost_total{join="a", pod="2", shard="0", source="x"}', values: _x130 7x80}
      - {series: 'jetjoin_router_missed_messages_total{join="a", pod="1", source="y"}', values: 3x9 stale}
      - {series: 'jetjoin_router_missed_messages_total{join="a", pod="2", source="y"}', values: _x130 3x80}
      - {series: 'jetjoin_problems{join="a", pod="2", health="degraded", kind="missed_messages"}', values: _x130 1x9 0x70}
    promql_expr_test:
      - eval_time: 131m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="JetjoinRouterMissedMessages", join="a", source="x"}', value: 1}
          - {labels: '{alertname="JetjoinRouterMayHaveMissedMessages", join="a", source="x"}', value: 1}
          - {labels: '{alertname="JetjoinRecordsLost", join="a", shard="0", source="x"}', value: 1}
      - {eval_time: 195m, expr: *firing, exp_samples: []}

  - name: the very first sample shows missed messages
    interval: 1m
    input_series:
      - {series: 'jetjoin_router_missed_messages_total{join="a", source="x"}', values: 7x20}
      - {series: 'jetjoin_problems{join="a", health="degraded", kind="missed_messages"}', values: 1x9 0x10}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinRouterMissedMessages", join="a"}', value: 1}]

  - name: workers answer one scrape in four
    interval: 1m
    input_series:
      - {series: 'jetjoin_problems{join="a", health="blocked", kind="crash_loop"}', values: 1 stale _ _ 1 stale _ _ 0x30}
      - {series: 'jetjoin_problems{join="a", health="blocked", kind="load_stalled"}', values: 1 stale _ _ 1 stale _ _ 0x30}
      - {series: 'jetjoin_problems{join="a", health="degraded", kind="late_records"}', values: 1 stale _ _ 1 stale _ _ 0x30}
    promql_expr_test:
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="JetjoinCrashLoop", join="a"}', value: 1}
          - {labels: '{alertname="JetjoinBlocked", join="a", kind="load_stalled"}', value: 1}
          - {labels: '{alertname="JetjoinDegraded", join="a", kind="late_records"}', value: 1}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  - name: every shard has an owner, and the router has none
    interval: 1m
    input_series:
      - {series: 'jetjoin_unowned_shards{join="a"}', values: 0x10}
      - {series: 'jetjoin_problems{join="a", health="blocked", kind="unowned"}', values: 1x10}
    promql_expr_test:
      - eval_time: 6m
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinShardsUnowned", join="a"}', value: 1}]

  - name: a join has had no worker for over a day
    interval: 1m
    input_series:
      - {series: 'jetjoin_build_info{join="a"}', values: 1x9 stale}
    promql_expr_test:
      - eval_time: 25h
        expr: *firing
        exp_samples: [{labels: '{alertname="JetjoinNoWorkers", join="a"}', value: 1}]
