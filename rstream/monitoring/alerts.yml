# Alert rules for the metrics of `rstream metrics` and rstream.monitoring.Collector.
groups:
  - name: rstream
    rules:
      - alert: RstreamGroupLagging
        # A Redis with a lag too long to count gives the second in place of the first.
        expr: rstream_group_lag > 1000 or rstream_group_lag_at_least > 1000
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Group {{ $labels.group }} of {{ $labels.stream }} is over 1,000 entries behind.
          description: Check that its consumers run, and add more if they cannot keep up.

      - alert: RstreamConsumerStuck
        expr: rstream_consumer_pending > 100 and rstream_consumer_oldest_pending_idle_seconds >= 60
        labels:
          severity: critical
        annotations:
          summary: >-
            Consumer {{ $labels.consumer }} in group {{ $labels.group }} of {{ $labels.stream }}
            holds {{ $value }} entries, and the oldest has been idle for a minute or more.
          description: If it has died, have another consumer claim them, with a Worker or XAUTOCLAIM.

      - alert: RstreamUnreadable
        expr: rstream_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The store cannot be sampled, so no other alert about it can fire.
          description: The log of the process that is scraped says why.
