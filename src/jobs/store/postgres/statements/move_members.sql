-- Admits some rows and holds others. It wakes the groups of those that are locked or have changed or
-- moved, since a transaction that rolls back or only locks leaves no wake. It gives their positions.
WITH wanted AS MATERIALIZED (SELECT * FROM :input), moved AS (
    UPDATE punctual_one_shots AS shot SET :moved_values FROM wanted AS input
    WHERE :holds_admission_lock AND shot.ctid = input.address
        -- The `CASE` keeps the planner from using an index in place of the address. Taking a lock
        -- writes the row once more, so it is tried only if `xmax` says that it may be locked.
        AND CASE WHEN :is_as_read THEN shot.xmax = '0' OR (
            SELECT true FROM punctual_one_shots WHERE ctid = input.address FOR UPDATE SKIP LOCKED
        ) END
    RETURNING input.position
), left_alone AS (
    SELECT * FROM wanted
    WHERE (SELECT count(*) FROM moved) < :count AND position NOT IN (SELECT position FROM moved)
), woken AS (
    INSERT INTO punctual_wakes (job, after_job, group_name)
    SELECT :job, after_job, name FROM left_alone WHERE :holds_admission_lock
)
SELECT position FROM left_alone
