SELECT key, :listed_bytes AS bytes
FROM punctual_one_shots
WHERE job = :job AND key >= :key AND key <= :last_key
    AND :is_due_in_period
    AND (:state IS NULL OR :state = CASE
        WHEN failed_at IS NOT NULL THEN 'failed' WHEN lease_until > :now THEN 'running'
        WHEN attempts > 0 THEN 'retrying' ELSE 'waiting' END)
ORDER BY key LIMIT :most OFFSET :skip
