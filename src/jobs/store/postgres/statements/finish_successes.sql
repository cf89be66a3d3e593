-- The usual end of a batch of one-shots, in one pass. Gives the positions that it left alone.
WITH done AS (
    DELETE FROM punctual_one_shots USING :input
    WHERE punctual_one_shots.ctid = (
            SELECT ctid FROM punctual_one_shots AS shot WHERE shot.job = input.job AND shot.key = input.key
        )
        AND coalesce(lease_token, 0) = input.token AND NOT replaced
    RETURNING input.*
), recorded AS (
    INSERT INTO punctual_history (job, key, is_trigger, id, started_at, due_at, attempt, duration_us,
        succeeded, outcome, will_retry, instance)
    SELECT job, key, false, :first_id + position, started_at, due_at, attempt, duration_us,
        true, 'success', false, :instance
    FROM done WHERE :keeps_history
), counted AS (
    UPDATE punctual_jobs SET successes = successes + totals.runs, consecutive_failures = 0,
        last_success_at = :now, last_duration_us = totals.last[2]
    FROM (SELECT job, count(*) AS runs, max(ARRAY[position, duration_us]) AS last FROM done GROUP BY job) AS totals
    WHERE name = totals.job
)
SELECT generate_series(1, :count) AS position EXCEPT SELECT position FROM done
