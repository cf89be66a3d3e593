CREATE INDEX punctual_one_shots_by_class ON punctual_one_shots (
    job,
    (CASE WHEN failed_at IS NOT NULL THEN 2
        WHEN lease_token IS NOT NULL OR lease_until IS NULL OR is_group_head THEN -2
        ELSE priority END),
    group_name, group_ready_at, group_place
) WHERE group_name IS NOT NULL;
