SELECT position FROM :input
WHERE CASE WHEN (
    SELECT true FROM punctual_one_shots WHERE job = input.job AND claim_at < :kept_at ORDER BY claim_at LIMIT 1
) THEN :takes_no_one_shots END
