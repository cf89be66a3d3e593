SELECT key, 0 AS at, group_place AS place, :listed_bytes AS bytes
FROM punctual_one_shots
WHERE job = :job AND group_name = :group AND (group_place, key) >= (:serial, :key)
    AND :passes_filter AND :is_in_state
ORDER BY group_place, key LIMIT :most OFFSET :skip
