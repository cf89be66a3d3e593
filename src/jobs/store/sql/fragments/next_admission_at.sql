-- When the job's groups next need a round of admission.
CASE
    WHEN (SELECT true FROM punctual_wakes WHERE job = input.job AND id >= input.first_wake ORDER BY id LIMIT 1)
        OR (SELECT sweep_after IS NOT NULL OR group_limit <> :loosest_group_limit OR locked_at > :clock
            FROM punctual_admissions WHERE job = input.job)
    THEN :now
    ELSE (SELECT wake_at FROM punctual_group_timers WHERE job = input.job ORDER BY wake_at LIMIT 1)
END
