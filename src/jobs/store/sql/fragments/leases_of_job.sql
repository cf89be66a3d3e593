-- Every lease on the job's work, expired or not. The two flags are null unless it is detached.
-- Each order names the index to walk.
(
    SELECT kind, key, due_at, attempts, CAST(0 AS bigint) AS lost, lease_token, lease_until,
        lease_phase, claimed_by, claimed_at, group_name, is_cancelled, is_job_removed
    FROM punctual_detached_leases WHERE job = :job
    UNION ALL
    SELECT 'one-shot', one_shots.*, NULL, NULL FROM (
        SELECT key, due_at, attempts, lost, lease_token, lease_until,
            lease_phase, claimed_by, claimed_at, group_name
        FROM punctual_one_shots WHERE job = :job AND lease_token IS NOT NULL ORDER BY lease_until
    ) AS one_shots
    UNION ALL
    SELECT 'trigger', triggers.*, NULL, NULL, NULL FROM (
        SELECT key, current_due_at, current_attempts, current_lost, lease_token, lease_until,
            lease_phase, claimed_by, claimed_at
        FROM punctual_triggers WHERE job = :job AND lease_token IS NOT NULL ORDER BY lease_until
    ) AS triggers
    UNION ALL
    SELECT 'occurrence', '', current_due_at, current_attempts, current_lost, lease_token, lease_until,
        lease_phase, claimed_by, claimed_at, NULL, NULL, NULL
    FROM punctual_jobs WHERE name = :job AND lease_token IS NOT NULL
) AS leases
