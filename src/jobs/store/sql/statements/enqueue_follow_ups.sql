-- As `enqueue`, for runs that pass the fences of `record_history`.
INSERT INTO punctual_one_shots (job, key, payload, due_at, priority, place)
SELECT job, key, payload, coalesce(due_at, :now + delay), priority, :now_micros + ordinal
FROM :input
WHERE fence = CASE run_kind
    WHEN 'one-shot' THEN (SELECT lease_token FROM punctual_one_shots WHERE job = run_job AND key = run_key)
    WHEN 'trigger' THEN (SELECT revision FROM punctual_triggers WHERE job = run_job AND key = run_key)
    ELSE (SELECT revision FROM punctual_jobs WHERE name = run_job)
END
ON CONFLICT (job, key) DO UPDATE SET
    payload = excluded.payload, due_at = excluded.due_at,
    priority = excluded.priority, place = excluded.place,
    retry_at = NULL, attempts = 0, lost = 0, failed_at = NULL, error = NULL,
    replaced = punctual_one_shots.lease_token IS NOT NULL
WHERE punctual_one_shots.failed_at IS NOT NULL OR NOT :if_absent
