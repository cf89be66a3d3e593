-- `enqueue` for a batch of generated keys that names groups. It holds the members and wakes their
-- groups as `punctual_hold_and_wake` would, which then passes over them. So it reads the end of each
-- group once, and not for every row.
WITH recurring AS (
    SELECT name FROM punctual_jobs WHERE name = ANY (:jobs) AND schedule IS NOT NULL
), inserted AS (
    INSERT INTO punctual_one_shots (:enqueued_columns, group_place, group_ready_at, lease_until)
    SELECT :enqueued_columns,
        -- The array has each group's first free place. A row with no group has no number, and gets null.
        (ARRAY(
            SELECT greatest(:now_micros, 1 + (
                SELECT group_place FROM punctual_one_shots WHERE job = groups.job AND group_name = groups.name
                ORDER BY group_place DESC, key DESC LIMIT 1
            )) FROM (SELECT unnest(:jobs_of_groups) AS job, unnest(:groups) AS name) AS groups
        ))[group_number] + ordinal,
        CASE WHEN group_name IS NOT NULL THEN greatest(due_at, '0001-01-01 00:00:00+00') END,
        CASE WHEN group_name IS NOT NULL THEN :held_at END
    FROM (SELECT :values_from_input, input.ordinal, input.group_number FROM :input) AS batch (:enqueued_columns)
    WHERE NOT EXISTS (SELECT FROM recurring)
    RETURNING job, group_name, place, group_ready_at
), woken AS (
    -- Admission reads wakes in order, so the group that was named first gets the first turn.
    INSERT INTO punctual_wakes (job, after_job, group_name, due_at)
    SELECT job, '', group_name, min(group_ready_at) FROM inserted WHERE group_name IS NOT NULL
    GROUP BY job, group_name ORDER BY min(place)
)
SELECT name AS job, NULL AS key, false AS replaced FROM recurring
