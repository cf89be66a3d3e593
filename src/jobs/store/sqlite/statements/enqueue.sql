-- Applications have copied the effect of a replacement from the documentation, so it cannot change.
INSERT INTO punctual_one_shots (job, key, payload, due_at, priority, place)
VALUES (:job, :key, :payload, coalesce(:due_at, :now + :delay), :priority, :now_micros + :ordinal)
ON CONFLICT (job, key) DO UPDATE SET
    payload = excluded.payload, due_at = excluded.due_at,
    priority = excluded.priority, place = excluded.place,
    retry_at = NULL, attempts = 0, lost = 0, failed_at = NULL, error = NULL,
    replaced = lease_token IS NOT NULL
WHERE failed_at IS NOT NULL OR NOT :if_absent
RETURNING job, key, replaced
