SELECT :member_columns FROM punctual_one_shots
WHERE job = :job AND :member_class = :class AND group_name = :name AND (lease_token IS NULL OR :is_limited)
ORDER BY group_ready_at, group_place LIMIT :most
