-- The processes that run a job delete its wakes. These are of jobs that nobody runs.
DELETE FROM punctual_wakes WHERE :row_id :among (:rows_of (
    SELECT :row_id FROM punctual_wakes WHERE job :among (:rows_of (
        WITH RECURSIVE jobs (name) AS (
            SELECT (SELECT job FROM punctual_wakes ORDER BY job LIMIT 1)
            UNION ALL
            SELECT (SELECT job FROM punctual_wakes WHERE job > name ORDER BY job LIMIT 1)
            FROM jobs WHERE name IS NOT NULL
        )
        SELECT name FROM jobs WHERE name IS NOT NULL AND :is_job_unused
    )) LIMIT :most
))
