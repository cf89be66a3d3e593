SELECT key, claim_at AS at, place, :listed_bytes AS bytes
FROM punctual_one_shots
WHERE job = :job AND priority = :priority AND lease_token IS NULL AND failed_at IS NULL
    AND (claim_at, place, key) >= (:at, :serial, :key)
    AND :is_due_in_period
    AND (:state IS NULL OR attempts <= 0)
ORDER BY claim_at, place, key LIMIT :most OFFSET :skip
