SELECT * FROM (
    SELECT position, :next_admission_at AS admission_at,
        (SELECT id FROM punctual_wakes WHERE job = input.job AND id >= input.first_wake ORDER BY id LIMIT 1) AS first_wake
    FROM :input
) AS jobs WHERE admission_at IS NOT NULL
