-- A row that was replaced under its lease only loses the lease.
UPDATE punctual_one_shots SET
    attempts = CASE WHEN replaced THEN attempts ELSE coalesce(input.new_attempts, attempts) END,
    lost = CASE WHEN replaced THEN lost ELSE coalesce(input.new_lost, lost) END,
    retry_at = CASE WHEN replaced THEN retry_at ELSE coalesce(:now + input.wait, retry_at) END,
    failed_at = CASE WHEN input.gives_up AND NOT replaced THEN :now END,
    error = CASE WHEN replaced THEN error ELSE coalesce(input.new_error, error) END,
    checkpoint_id = CASE WHEN replaced THEN checkpoint_id ELSE coalesce(input.new_checkpoint_id, checkpoint_id) END,
    undecoded_since = CASE
        WHEN replaced OR input.new_attempts IS NULL THEN undecoded_since
        WHEN input.is_undecoded THEN coalesce(undecoded_since, :now)
    END,
    lease_token = CASE WHEN input.keeps_lease THEN lease_token END,
    lease_until = CASE WHEN input.keeps_lease THEN lease_until END,
    claimed_by = CASE WHEN input.keeps_lease THEN claimed_by END,
    claimed_at = CASE WHEN input.keeps_lease THEN claimed_at END,
    lease_phase = CASE WHEN input.keeps_lease THEN coalesce(input.phase, lease_phase) END,
    replaced = replaced AND input.keeps_lease
FROM :input
WHERE punctual_one_shots.:row_id = (
        SELECT :row_id FROM punctual_one_shots AS shot WHERE shot.job = input.job AND shot.key = input.key
    )
    AND :is_accepted
RETURNING punctual_one_shots.job AS job, punctual_one_shots.key AS key, claim_at
