INSERT INTO punctual_runs (instance_id, claim_id, kind, job, key, lease_token, attempt, started_at,
    abandoned, blocks, done, total, expected_end)
SELECT :instance, claim_id, kind, job, key, token, attempt, started_at,
    abandoned, blocks, done, total, expected_end
FROM :input WHERE true
ON CONFLICT (instance_id, claim_id) DO UPDATE SET
    abandoned = punctual_runs.abandoned OR excluded.abandoned, blocks = excluded.blocks,
    done = excluded.done, total = excluded.total, expected_end = excluded.expected_end
