SELECT * FROM (
    SELECT position, (
        SELECT kept_until FROM punctual_one_shots WHERE job = input.job AND kept_until <= :now
        ORDER BY kept_until LIMIT 1
    ) AS first_until FROM :input
) AS jobs WHERE first_until IS NOT NULL
