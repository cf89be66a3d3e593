-- Keeps the leases of the rows that `delete_one_shots` is about to delete.
INSERT INTO punctual_detached_leases (job, kind, key, lease_token, lease_until, lease_phase,
    claimed_by, claimed_at, due_at, attempts, group_name, is_cancelled, is_job_removed)
SELECT shot.job, 'one-shot', shot.key, lease_token, lease_until, lease_phase,
    claimed_by, claimed_at, due_at, attempts, group_name, true, false
FROM punctual_one_shots AS shot
WHERE :row_id :among (:rows_of (:chosen_one_shots)) AND coalesce(lease_token, 0) <> 0 AND lease_until IS NOT NULL
ON CONFLICT DO NOTHING
RETURNING key, lease_token
