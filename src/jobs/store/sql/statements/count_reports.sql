-- Adds the attempts of one-shots and triggers to their jobs' counters. The fences are those of
-- `record_history`. A failure was counted already if its timeout was.
UPDATE punctual_jobs SET
    successes = successes + new_successes,
    failures = failures + new_failures,
    consecutive_failures =
        CASE WHEN new_successes = 0 THEN consecutive_failures ELSE 0 END + trailing_failures,
    last_success_at = CASE WHEN new_successes = 0 THEN last_success_at ELSE :now END,
    last_failure_at = CASE WHEN new_failures = 0 THEN last_failure_at ELSE :now END,
    last_error = coalesce(new_error, last_error),
    last_duration_us = new_duration_us
FROM (
    SELECT job,
        count(*) FILTER (WHERE error IS NULL) AS new_successes,
        count(*) FILTER (WHERE is_new_failure) AS new_failures,
        count(*) FILTER (WHERE is_new_failure AND position > last_success) AS trailing_failures,
        max(error) FILTER (WHERE position = last_failure) AS new_error,
        max(duration_us) FILTER (WHERE position = last_report) AS new_duration_us
    FROM (
        SELECT job, position, error, duration_us,
            CASE WHEN error IS NULL OR was_counted THEN false
                WHEN kind = 'one-shot' THEN (
                    SELECT coalesce(lease_phase, '') <> 'timed out' FROM punctual_one_shots
                    WHERE job = input.job AND key = input.key
                )
                ELSE true
            END AS is_new_failure,
            max(CASE WHEN error IS NULL THEN position ELSE 0 END) OVER same_job AS last_success,
            max(CASE WHEN error IS NULL THEN 0 ELSE position END) OVER same_job AS last_failure,
            max(position) OVER same_job AS last_report
        FROM :input
        WHERE fence = CASE kind
            WHEN 'one-shot' THEN (SELECT lease_token FROM punctual_one_shots WHERE job = input.job AND key = input.key)
            ELSE (SELECT revision FROM punctual_triggers WHERE job = input.job AND key = input.key)
        END
        WINDOW same_job AS (PARTITION BY job)
    ) AS reports
    GROUP BY job
) AS totals
WHERE name = totals.job
