-- One group may have left a great many wakes. The room that its repeats leave goes to the newest
-- wakes, so that the other groups need not wait for all of them.
WITH oldest AS MATERIALIZED (
    SELECT id, after_job, group_name FROM punctual_wakes
    WHERE job = :job AND id >= :first_wake AND :holds_admission_lock
    ORDER BY id LIMIT :most
)
SELECT id, id AS scan_start, after_job, group_name FROM oldest
UNION ALL (
    SELECT id, NULL, after_job, group_name FROM punctual_wakes
    WHERE job = :job AND id > (SELECT max(id) FROM oldest)
    ORDER BY id DESC LIMIT CASE WHEN (SELECT count(*) FROM oldest) < :most THEN 0
        ELSE (SELECT count(*) - count(DISTINCT group_name) FROM oldest) END
)
