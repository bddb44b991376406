# Example alert rules. Halts and holds also reach Slack, PagerDuty or a webhook directly (docs/alerts.md);
# these add what a gateway cannot report of itself. Set `job` to your scrape job's name.
groups:
  - name: canarygate
    rules:
      - alert: CanarygateDown
        expr: absent(up{job="canarygate"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No canarygate replica answers. A bot that swallows errors is reporting no issues.
      - alert: CanarygateStoreDown
        expr: min(canarygate_store_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A replica cannot reach its store, so it can neither deliver nor queue.
      - alert: CanarygateRouteUnserved
        expr: max by (route) (canarygate_route_eligible_models) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No model may serve {{ $labels.route }}. Run `canarygate state`.
      - alert: CanarygateModelHalted
        expr: max by (model) (canarygate_model_status{status="halted"}) == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} is halted until a person promotes it."
      - alert: CanarygateModelSuspended
        expr: max by (model, route) (canarygate_model_suspended) == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} is suspended from {{ $labels.route }} until a person promotes it."
      - alert: CanarygateCanaryOverdue
        expr: max by (model) (canarygate_canary_overdue) == 1
        labels: { severity: warning }
        annotations:
          summary: The scheduled run of {{ $labels.model }} has reached no verdict.
      - alert: CanarygateManyHolds
        expr: |
          sum by (route) (rate(canarygate_requests_total{outcome="held"}[30m]))
            / sum by (route) (rate(canarygate_requests_total[30m])) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over a tenth of the requests on {{ $labels.route }} are held.
      - alert: CanarygateQueueFilling
        expr: max(canarygate_queue_fill_ratio) > 0.8
        labels: { severity: warning }
        annotations:
          summary: The manual queue is over 80% full. When full, it refuses new holds.
      - alert: CanarygateAlertsStuck
        expr: min(canarygate_unsent_alerts) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: canarygate's own alerts are not reaching a receiver.
