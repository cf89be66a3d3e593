UPDATE punctual_one_shots SET failed_at = :now, error = :error
WHERE :row_id :among (:rows_of (
    SELECT :row_id FROM punctual_one_shots
    WHERE job = :job AND lease_token IS NULL AND failed_at IS NULL AND claim_at < :kept_at
        AND (SELECT :takes_no_one_shots FROM (SELECT :job AS job) AS input)
    ORDER BY priority, claim_at LIMIT :most :lock_or_skip
))
