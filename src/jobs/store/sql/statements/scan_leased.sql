-- There are only as many as processes hold, so they are sorted here.
SELECT key, at, place, bytes FROM (
    SELECT key, coalesce(retry_at, due_at) AS at, place, due_at, lease_until, attempts, group_name,
        :listed_bytes AS bytes
    FROM punctual_one_shots WHERE job = :job AND lease_token IS NOT NULL
    ORDER BY lease_until LIMIT :unlimited
) AS leased
WHERE (at, place, key) >= (:at, :serial, :key)
    AND :passes_filter
    AND (:state IS NULL OR :state = CASE
        WHEN lease_until > :now THEN 'running' WHEN attempts > 0 THEN 'retrying' ELSE 'waiting' END)
ORDER BY at, place, key LIMIT :most OFFSET :skip
