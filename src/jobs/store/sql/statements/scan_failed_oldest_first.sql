SELECT key, failed_at AS at, 0 AS place, :listed_bytes AS bytes
FROM punctual_one_shots
WHERE job = :job AND failed_at IS NOT NULL AND (failed_at, key) >= (:at, :key)
    AND :passes_filter
ORDER BY failed_at, key LIMIT :most OFFSET :skip
