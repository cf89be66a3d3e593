SELECT :member_columns FROM punctual_one_shots
WHERE after_job = :after_job AND after_group = :name AND (lease_until IS NULL) = :is_admitted AND job = :job
    AND lease_token IS NULL AND failed_at IS NULL
ORDER BY group_ready_at LIMIT :most
