-- It comes after the wakes have been read. A row that it misses was committed after the changes
-- behind those wakes, and has a wake of its own for a later round.
SELECT
    (SELECT true FROM punctual_one_shots
     WHERE after_job = input.job AND after_group IS NOT NULL AND lease_token IS NULL AND failed_at IS NULL
     ORDER BY after_group LIMIT 1) AS has_waiters,
    (SELECT true FROM punctual_one_shots WHERE job = input.job AND :member_class = -1 AND group_name IS NOT NULL
     ORDER BY group_name, group_ready_at LIMIT 1) AS has_high_priority,
    (SELECT true FROM punctual_one_shots WHERE job = input.job AND :member_class = 1 AND group_name IS NOT NULL
     ORDER BY group_name, group_ready_at LIMIT 1) AS has_low_priority,
    (SELECT count(DISTINCT group_name) FROM (
        SELECT group_name FROM punctual_one_shots
        WHERE job = input.job AND claim_at >= :queue_start AND claim_at < :now + :ahead
        ORDER BY claim_at DESC LIMIT :window
    ) AS queued) AS queued_groups
FROM :input WHERE :holds_admission_lock
