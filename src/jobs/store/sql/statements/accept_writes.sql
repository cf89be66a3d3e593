-- Decides which writes go ahead, and appends the counts of each. The later statements of the
-- transaction look for that row, so a write is made whole or not at all.
--
-- A lease must have the writer's token, and its row must not be locked by another transaction. A
-- job or a trigger must have the revision that this transaction has just given it.
INSERT INTO punctual_counts (instance_id, call_number, id, folded_by, counted_at,
    successes, failures, duration_us, is_backfill, job, error, claim_ids)
SELECT :instance_id, :call_number, receipt,
    -- A row with no duration has nothing to count, and is only a receipt.
    CASE WHEN duration_us IS NULL THEN -1 ELSE 0 END, :now,
    -- A run that is past its timeout was counted as a failure at that time.
    successes, CASE WHEN phase = 'timed out' THEN 0 ELSE failures END,
    duration_us, is_backfill, job, error, CAST(claim_id AS text)
FROM (
    SELECT input.*, CASE
        WHEN is_detached THEN (
            SELECT coalesce(lease_phase, '') FROM punctual_detached_leases
            WHERE job = input.job AND kind = input.kind AND key = input.key AND lease_token = input.fence
                AND is_job_removed = input.is_job_removed
                AND (lease_until <= :now OR NOT input.must_have_expired)
            :lock_or_skip
        )
        WHEN kind = 'one-shot' THEN (
            SELECT coalesce(lease_phase, '') FROM punctual_one_shots
            WHERE job = input.job AND key = input.key AND coalesce(lease_token, 0) = input.fence
                AND (lease_until <= :now OR NOT input.must_have_expired)
            :lock_or_skip
        )
        WHEN kind = 'trigger' THEN (
            SELECT '' FROM punctual_triggers WHERE job = input.job AND key = input.key AND revision = input.fence
        )
        ELSE (SELECT '' FROM punctual_jobs WHERE name = input.job AND revision = input.fence)
    END AS phase
    FROM :input
) AS writes
WHERE phase IS NOT NULL
RETURNING id
