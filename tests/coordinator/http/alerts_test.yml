# For `promtool test rules`. Each pool has one kind of trouble, or something that only looks like it.
rule_files: [../../../deploy/prometheus/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="seedbed", instance="down"}', values: 0x40}
      - {series: 'up{job="seedbed", instance="restarted"}', values: 1x28 0 0 0 1x10}
      - {series: 'seedbed_workers{instance="lost", state="lost"}', values: 0x20 1x20}
      - {series: 'seedbed_workers{instance="fine", state="disconnected"}', values: 1x40}
      - {series: 'seedbed_gpus_idle{instance="stuck"}', values: 2x40}
      - {series: 'seedbed_tasks_awaiting_gpus{instance="stuck"}', values: 5x40}
      - {series: 'seedbed_gpus_idle{instance="unused"}', values: 2x40}
      - {series: 'seedbed_tasks_awaiting_gpus{instance="unused"}', values: 0x40}
      - {series: 'seedbed_gpus_idle{instance="full"}', values: 0x40}
      - {series: 'seedbed_tasks_awaiting_gpus{instance="full"}', values: 5x40}
      - {series: 'seedbed_attempts_total{instance="failing", outcome="failed"}', values: 0+1x40}
      - {series: 'seedbed_attempts_total{instance="failing", outcome="succeeded"}', values: 0+1x40}
      - {series: 'seedbed_attempts_total{instance="busy", outcome="failed"}', values: 0+1x40}
      - {series: 'seedbed_attempts_total{instance="busy", outcome="succeeded"}', values: 0+50x40}
      - {series: 'seedbed_attempts_total{instance="once", outcome="failed"}', values: 0x20 1x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="SeedbedCoordinatorDown", instance="down"}', value: 1}
          - {labels: '{alertname="SeedbedWorkerLost", instance="lost"}', value: 1}
          - {labels: '{alertname="SeedbedGpusIdleWhileTasksWait", instance="stuck"}', value: 1}
          - {labels: '{alertname="SeedbedFailuresRising", instance="failing"}', value: 1}
