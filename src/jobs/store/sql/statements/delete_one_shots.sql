DELETE FROM punctual_one_shots WHERE :row_id IN (
    SELECT (
        SELECT :row_id FROM punctual_one_shots AS shot
        WHERE shot.job = input.job AND shot.key = input.key
            AND (:since IS NULL OR due_at >= :since)
            AND (:state IS NULL OR :state = CASE
                WHEN failed_at IS NOT NULL THEN 'failed' WHEN lease_until > :now THEN 'running'
                WHEN attempts > 0 THEN 'retrying' ELSE 'waiting' END)
    ) FROM :input
)
RETURNING key
