# For `promtool test rules`. Each series has a sample every 30 s.
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: a lag fires once it has been over 1,000 for a minute
    interval: 30s
    input_series:
      - { series: 'rstream_group_lag{stream="s",group="behind"}', values: 1001x4 }
      - { series: 'rstream_group_lag{stream="s",group="at the limit"}', values: 1000x4 }
      - { series: 'rstream_group_lag{stream="s",group="bursty"}', values: 9000 0 9000 0 9000 }
      - { series: 'rstream_group_lag_at_least{stream="s",group="uncounted"}', values: 10000x4 }
      # Whether Redis's lag could be counted changes, and the minute must not start again.
      - { series: 'rstream_group_lag{stream="s",group="both"}', values: 9000 stale 9000 }
      - { series: 'rstream_group_lag_at_least{stream="s",group="both"}', values: _ 10000 stale }
    alert_rule_test:
      - { alertname: RstreamGroupLagging, eval_time: 30s, exp_alerts: [] }
      - alertname: RstreamGroupLagging
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, stream: s, group: behind }
            exp_annotations:
              summary: Group behind of s is over 1,000 entries behind.
              description: &advice Check that its consumers run, and add more if they cannot keep up.
          - exp_labels: { severity: warning, stream: s, group: uncounted }
            exp_annotations:
              summary: Group uncounted of s is over 1,000 entries behind.
              description: *advice
          - exp_labels: { severity: warning, stream: s, group: both }
            exp_annotations:
              summary: Group both of s is over 1,000 entries behind.
              description: *advice

  - name: a consumer is stuck only with both many entries and an idle one
    interval: 30s
    input_series:
      - { series: 'rstream_consumer_pending{stream="s",group="g",consumer="stuck"}', values: 101x3 }
      - { series: 'rstream_consumer_pending{stream="s",group="g",consumer="few"}', values: 100x3 }
      - { series: 'rstream_consumer_pending{stream="s",group="g",consumer="busy"}', values: 900x3 }
      - series: 'rstream_consumer_oldest_pending_idle_seconds{stream="s",group="g",consumer="stuck"}'
        values: 0+30x3
      - series: 'rstream_consumer_oldest_pending_idle_seconds{stream="s",group="g",consumer="few"}'
        values: 600x3
      - series: 'rstream_consumer_oldest_pending_idle_seconds{stream="s",group="g",consumer="busy"}'
        values: 59x3
    alert_rule_test:
      - { alertname: RstreamConsumerStuck, eval_time: 30s, exp_alerts: [] }
      - alertname: RstreamConsumerStuck
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, stream: s, group: g, consumer: stuck }
            exp_annotations:
              summary: >-
                Consumer stuck in group g of s holds 101 entries, and the oldest has been idle for
                a minute or more.
              description: >-
                If it has died, have another consumer claim them, with a Worker or XAUTOCLAIM.

  - name: samples that keep failing fire
    interval: 30s
    input_series:
      - { series: rstream_up, values: 1 0 1 0 0 0 }
    alert_rule_test:
      - { alertname: RstreamUnreadable, eval_time: 2m, exp_alerts: [] }
      - alertname: RstreamUnreadable
        eval_time: 2m30s
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The store cannot be sampled, so no other alert about it can fire.
              description: The log of the process that is scraped says why.
