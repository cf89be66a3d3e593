UPDATE punctual_jobs SET
    :recurrence_values,
    declared = input.declared,
    previous_declared = input.previous_declared, previous_schedule = input.previous_schedule,
    previous_due_at = input.previous_due_at,
    -- The row is being written anyway, so its counts need not go by way of `punctual_counts`.
    successes = successes + input.new_successes,
    failures = failures + input.new_failures,
    consecutive_failures =
        CASE WHEN input.new_successes = 0 THEN consecutive_failures + input.new_failures ELSE 0 END,
    last_success_at = CASE WHEN input.new_successes = 0 OR input.is_backfill THEN last_success_at ELSE :now END,
    last_failure_at = CASE WHEN input.new_failures = 0 THEN last_failure_at ELSE :now END,
    last_error = coalesce(input.error, last_error),
    last_duration_us = coalesce(input.duration_us, last_duration_us)
FROM :input
-- It is found by name, since folding its counts changes a job's address but not its revision.
WHERE name = coalesce(
        CASE WHEN :may_keep_lease THEN (
            SELECT name FROM punctual_jobs WHERE name = input.job AND lease_token = input.lease_token :weak_lock_or_skip
        ) END,
        (SELECT name FROM punctual_jobs WHERE name = input.job :lock_or_skip)
    )
    AND revision = input.expected
    AND :may_take_lease
RETURNING name AS job, '' AS key
