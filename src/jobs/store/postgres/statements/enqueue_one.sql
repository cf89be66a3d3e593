-- `enqueue` for a single one-shot, which is much quicker to plan. It gives no row if the job
-- recurs, or if the key is taken under `if_absent`.
INSERT INTO punctual_one_shots (job, key, payload, due_at, priority, place)
SELECT :job, :key, :payload, coalesce(:due_at, :now + :delay), :priority, :now_micros
WHERE NOT EXISTS (SELECT FROM punctual_jobs WHERE name = :job AND schedule IS NOT NULL)
ON CONFLICT (job, key) DO UPDATE SET
    payload = excluded.payload, due_at = excluded.due_at,
    priority = excluded.priority, place = excluded.place,
    retry_at = NULL, attempts = 0, lost = 0, failed_at = NULL, error = NULL,
    replaced = punctual_one_shots.lease_token IS NOT NULL
WHERE punctual_one_shots.failed_at IS NOT NULL OR NOT :if_absent
RETURNING job, key, replaced
