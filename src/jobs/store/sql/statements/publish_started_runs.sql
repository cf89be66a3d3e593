INSERT INTO punctual_runs (instance_id, claim_id, kind, job, key, lease_token, attempt, started_at)
SELECT :instance, claim_id, kind, job, key, token, attempt, started_at FROM :input WHERE true
ON CONFLICT DO NOTHING
