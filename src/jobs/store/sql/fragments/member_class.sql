-- The expression of the index `punctual_one_shots_by_class`, which `MemberClass` explains.
(CASE WHEN failed_at IS NOT NULL THEN 2
    WHEN lease_token IS NOT NULL OR lease_until IS NULL OR is_group_head THEN -2
    ELSE priority END)
