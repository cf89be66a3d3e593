SELECT key, length(payload) + coalesce(length(last_error), 0) AS bytes
FROM punctual_triggers
WHERE job = :job AND failing
    AND key >= :key AND key <= :last_key
    AND (:since IS NULL OR next_start_at >= :since) AND (:until IS NULL OR next_start_at < :until)
ORDER BY key LIMIT :most OFFSET :skip
