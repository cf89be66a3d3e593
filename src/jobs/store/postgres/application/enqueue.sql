WITH written AS (
    INSERT INTO :schema.punctual_one_shots (:enqueued_columns)
    SELECT :values_from_input FROM :input
    WHERE (
        SELECT :schema.punctual_refuse_recurring(name) FROM :schema.punctual_jobs
        WHERE name = input.job AND schedule IS NOT NULL
    ) IS NULL
    :replace_on_conflict
    RETURNING job, due_at
)
-- This gives no row. It sends the notices, as the module `bursts` explains.
SELECT FROM (SELECT job, min(due_at) AS due_at FROM written GROUP BY job) AS jobs
WHERE CASE
    WHEN due_at > :now + :notice_within THEN false
    WHEN CASE WHEN :may_leave_out THEN NOT pg_try_advisory_xact_lock(:lock) END THEN false
    ELSE pg_notify(:channel, concat(
        CASE WHEN :is_burst THEN 'burst' ELSE 'statement' END,
        '@', int8(date_part('epoch', due_at) * 1000000), ' ', job
    )) IS NULL
END
