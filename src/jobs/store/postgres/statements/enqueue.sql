-- Writes nothing if any of the batch's jobs recurs. Applications have
-- copied the effect of a replacement from the documentation, so it cannot change.
WITH recurring AS (
    SELECT name FROM punctual_jobs WHERE name = ANY (:jobs) AND schedule IS NOT NULL
), inserted AS (
    INSERT INTO punctual_one_shots (job, key, payload, due_at, priority, place)
    SELECT job, key, payload, coalesce(due_at, :now + delay), priority, :now_micros + ordinal
    FROM :input WHERE NOT EXISTS (SELECT FROM recurring)
    ON CONFLICT (job, key) DO UPDATE SET
        payload = excluded.payload, due_at = excluded.due_at,
        priority = excluded.priority, place = excluded.place,
        retry_at = NULL, attempts = 0, lost = 0, failed_at = NULL, error = NULL,
        replaced = punctual_one_shots.lease_token IS NOT NULL
    WHERE punctual_one_shots.failed_at IS NOT NULL OR NOT :if_absent
    RETURNING job, key, replaced
)
SELECT name AS job, NULL AS key, false AS replaced FROM recurring
UNION ALL SELECT job, key, replaced FROM inserted WHERE replaced
