-- Wakes the waiters that are held though their group has ended, or admitted though it has not.
INSERT INTO punctual_wakes (job, after_job, group_name)
SELECT DISTINCT waiter.job, :after_job, :name FROM :lateral (
    SELECT job FROM punctual_one_shots
    WHERE after_job = :after_job AND after_group = :name AND lease_token IS NULL AND failed_at IS NULL
        AND (lease_until IS NULL) = (SELECT :group_has_work)
    ORDER BY job, group_ready_at
) AS waiter WHERE :holds_admission_lock
ON CONFLICT DO NOTHING
RETURNING job
