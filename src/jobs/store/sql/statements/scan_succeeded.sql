SELECT key, kept_until AS at, 0 AS place, :listed_bytes AS bytes
FROM punctual_one_shots
WHERE job = :job AND kept_until IS NOT NULL AND (kept_until, key) >= (:at, :key)
    AND kept_until > :now AND :passes_filter
ORDER BY kept_until, key LIMIT :most OFFSET :skip
