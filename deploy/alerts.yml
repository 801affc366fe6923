# Example alerts for Prometheus. They assume that the API processes are scraped as the job "claimboard".
groups:
  - name: claimboard
    rules:
      - alert: ClaimboardDown
        expr: up{job="claimboard"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: ClaimboardDatabaseUnavailable
        # A full disk can still be read, so it shows in the refusals alone.
        expr: claimboard_database_up == 0 or rate(claimboard_refusals_total{code="unavailable"}[2m]) > 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: The database is unreachable or its disk is full. Calls are refused.

      - alert: ClaimboardInternalErrors
        # The second half catches the first error, whose series has nothing to rise from.
        expr: >-
          increase(claimboard_refusals_total{code="internal_error"}[10m]) > 0
          or (claimboard_refusals_total{code="internal_error"} unless claimboard_refusals_total offset 10m)
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.operation }} failed inside the server. The log has the traceback."

      - alert: ClaimboardSlowCalls
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(claimboard_call_duration_seconds_bucket{
          operation=~"get_my_work|start_task|report_progress|complete_task"}[5m]))) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: One call in a hundred of the claim loop takes over 250 ms.

      - alert: ClaimboardOutboxStalled
        expr: max(claimboard_outbox_oldest_age_seconds) > 120
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Temporal is down or refuses the relay. Checks and notifications wait; agents carry on.

      - alert: ClaimboardDeadlinesOverdue
        expr: max by (kind) (claimboard_overdue_rows) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Deadlines of the kind {{ $labels.kind }} pass unheeded. Check the workers, and which version is current."

      - alert: ClaimboardSweeperRescues
        expr: max(increase(claimboard_sweeper_rescues_total[30m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: The sweeper did a workflow's job. Workers were away, or Temporal lost data.

      - alert: ClaimboardPeopleAreBehind
        expr: max(claimboard_attention_full_workspaces) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: An Inbox has been full for an hour, so agents start no new work there.
