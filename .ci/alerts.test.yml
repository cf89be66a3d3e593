# Tests of the rules in docs/operations.md, which `.ci/alerts` copies to rules.yml.
#
# A sample is one minute. `AxN` is the value A and N more of it, `A+BxN` adds B each time, and `_xN`
# is N minutes with no scrape.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: the database is down for five hours
    interval: 1m
    input_series:
      - series: punctual_store_errors_total{instance="a"}
        values: 0x60 30+30x299 9000x30
      - series: punctual_job_runners{instance="a", job_name="report"}
        values: 1x390
    alert_rule_test:
      - { eval_time: 60m, alertname: JobStoreIsFailing }
      - eval_time: 67m
        alertname: JobStoreIsFailing
        exp_alerts: &store_is_failing
          - exp_labels: { instance: a }
            exp_annotations: { summary: a cannot use its job store. }
      - { eval_time: 6h, alertname: JobStoreIsFailing, exp_alerts: *store_is_failing }
      - { eval_time: 6h5m, alertname: JobStoreIsFailing }

  - name: a failover of one minute wakes nobody
    interval: 1m
    input_series:
      - series: punctual_store_errors_total{instance="a"}
        values: 0x10 20 40x30
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="JobStoreIsFailing", alertstate="firing"}[40m])
        eval_time: 40m

  - name: a six-hourly job fails at 1:00 and 7:00 and succeeds at 13:00, with a deploy at 4:00
    interval: 1m
    input_series:
      - series: punctual_job_last_failure_timestamp_seconds{instance="a", job_name="report"}
        values: 0x59 3600x179 stale
      - series: punctual_job_last_success_timestamp_seconds{instance="a", job_name="report"}
        values: 1x239 stale
      - series: punctual_job_last_failure_timestamp_seconds{instance="b", job_name="report"}
        values: _x243 3600x176 25200x400
      - series: punctual_job_last_success_timestamp_seconds{instance="b", job_name="report"}
        values: _x243 1x536 46800x40
    alert_rule_test:
      - { eval_time: 1h14m, alertname: JobOnlyFails }
      - eval_time: 1h15m
        alertname: JobOnlyFails
        exp_alerts: &only_fails
          - exp_labels: { job_name: report }
            exp_annotations: { summary: "report has failed, and has not succeeded since." }
      - { eval_time: 12h59m, alertname: JobOnlyFails, exp_alerts: *only_fails }
      - { eval_time: 13h, alertname: JobOnlyFails }
    promql_expr_test:
      # It fired in every minute from 1:15 to 12:59.
      - expr: sum(count_over_time(ALERTS{alertname="JobOnlyFails", alertstate="firing"}[13h]))
        eval_time: 13h
        exp_samples: [{ value: 705 }]

  - name: the failure came before the first scrape, and the job is later removed
    interval: 1m
    input_series:
      - series: punctual_job_last_failure_timestamp_seconds{instance="a", job_name="report"}
        values: 1x120 NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN
      - series: punctual_job_last_success_timestamp_seconds{instance="a", job_name="report"}
        values: 0x120 NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN
    alert_rule_test:
      - { eval_time: 2h, alertname: JobOnlyFails, exp_alerts: *only_fails }
      - { eval_time: 2h12m, alertname: JobOnlyFails }

  - name: a retry succeeds within minutes
    interval: 1m
    input_series:
      - series: punctual_job_last_failure_timestamp_seconds{instance="a", job_name="report"}
        values: 0x9 600x50
      - series: punctual_job_last_success_timestamp_seconds{instance="a", job_name="report"}
        values: 0x19 1200x40
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="JobOnlyFails", alertstate="firing"}[1h])
        eval_time: 1h

  - name: a pause is forgotten from 1:00 for 26 hours, with a deploy at 10:00, and another lasts two hours
    interval: 1m
    input_series:
      - series: punctual_job_paused{instance="a", job_name="report"}
        values: 0x59 1x539 stale
      - series: punctual_job_paused{instance="b", job_name="report"}
        values: _x603 1x1016 0x30
      - series: punctual_job_paused{instance="b", job_name="backup"}
        values: _x603 1x119 0x927
    alert_rule_test:
      - { eval_time: 24h59m, alertname: JobIsStillPaused }
      - eval_time: 25h
        alertname: JobIsStillPaused
        exp_alerts:
          - exp_labels: { job_name: report }
            exp_annotations: { summary: report has been paused for over a day. }
      - { eval_time: 27h11m, alertname: JobIsStillPaused }
