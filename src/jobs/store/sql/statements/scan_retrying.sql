SELECT key, claim_at AS at, place, :listed_bytes AS bytes
FROM punctual_one_shots
WHERE job = :job AND attempts > 0 AND lease_token IS NULL AND failed_at IS NULL
    AND (claim_at, place, key) >= (:at, :serial, :key)
    AND :passes_filter
ORDER BY claim_at, place, key LIMIT :most OFFSET :skip
