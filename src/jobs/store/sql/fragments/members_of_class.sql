SELECT :member_columns FROM punctual_one_shots
WHERE job = :job AND :member_class = :class AND group_name = :name AND (lease_token IS NULL OR :is_limited)
    -- Most jobs have no dead letter. Testing that once spares each group its probe.
    AND (:class <> 2 OR (SELECT true FROM punctual_one_shots WHERE job = :job AND failed_at IS NOT NULL ORDER BY failed_at LIMIT 1))
ORDER BY group_ready_at, group_place LIMIT :most
