-- The processes that run a job delete its timers. These are of jobs that nobody runs.
DELETE FROM punctual_group_timers WHERE :row_id :among (:rows_of (
    SELECT :row_id FROM punctual_group_timers WHERE job :among (:rows_of (
        WITH RECURSIVE jobs (name) AS (
            SELECT (SELECT job FROM punctual_group_timers ORDER BY job LIMIT 1)
            UNION ALL
            SELECT (SELECT job FROM punctual_group_timers WHERE job > name ORDER BY job LIMIT 1)
            FROM jobs WHERE name IS NOT NULL
        )
        SELECT name FROM jobs WHERE name IS NOT NULL AND :is_job_unused
    )) AND wake_at < :now - :grace LIMIT :most
))
