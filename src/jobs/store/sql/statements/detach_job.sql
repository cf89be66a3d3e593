INSERT INTO punctual_detached_leases (job, kind, key, lease_token, lease_until, lease_phase,
    claimed_by, claimed_at, due_at, attempts, group_name, is_cancelled, is_job_removed)
SELECT :job, kind, key, lease_token, lease_until, lease_phase,
    claimed_by, claimed_at, due_at, attempts, group_name, false, true
FROM :leases_of_job WHERE lease_until IS NOT NULL AND is_cancelled IS NULL
ON CONFLICT DO NOTHING
