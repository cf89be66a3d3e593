-- Most jobs have no timer and no paused group. Testing that once spares each group its probes.
SELECT * FROM (
    SELECT position,
        CASE WHEN (SELECT true FROM punctual_group_timers WHERE job = :job LIMIT 1) THEN (
            SELECT wake_at FROM :timer_of_group
        ) END AS wake_at,
        CASE WHEN (SELECT true FROM punctual_paused_groups WHERE job = :job LIMIT 1) THEN (
            SELECT true FROM punctual_paused_groups WHERE job = :job AND group_name = input.name
        ) END AS is_paused
    FROM :input
) AS settings WHERE wake_at IS NOT NULL OR is_paused
