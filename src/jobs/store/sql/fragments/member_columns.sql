:row_id AS address, priority, place, group_place, group_ready_at, retry_at, CASE
    WHEN failed_at IS NOT NULL THEN 'failed' WHEN lease_token IS NOT NULL THEN 'leased'
    WHEN lease_until IS NULL THEN 'admitted' ELSE 'held'
END AS state, is_group_head
