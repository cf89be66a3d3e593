-- It comes after the wakes have been read. A waiter that it misses was committed after the changes
-- behind those wakes, and so will see them when its own wake is looked at.
SELECT
    (SELECT true FROM punctual_one_shots
     WHERE after_job = input.job AND after_group IS NOT NULL AND lease_token IS NULL AND failed_at IS NULL
     ORDER BY after_group LIMIT 1) AS has_waiters,
    (SELECT count(DISTINCT group_name) FROM (
        SELECT group_name FROM punctual_one_shots
        WHERE job = input.job AND claim_at >= :queue_start AND claim_at < :now + :ahead
        ORDER BY claim_at DESC LIMIT :window
    ) AS queued) AS queued_groups
FROM :input WHERE :holds_admission_lock
