SELECT key, :listed_bytes AS bytes
FROM punctual_one_shots
WHERE job = :job AND key >= :key AND key <= :last_key
    AND :passes_filter
    AND :is_in_state
ORDER BY key LIMIT :most OFFSET :skip
