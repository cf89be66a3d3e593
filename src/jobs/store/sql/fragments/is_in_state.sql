-- A kept success whose time is up is gone, though it may not have been deleted yet.
(kept_until IS NULL OR (kept_until > :now AND NOT :skips_succeeded))
AND (:state IS NULL OR :state = CASE
    WHEN kept_until IS NOT NULL THEN 'succeeded' WHEN failed_at IS NOT NULL THEN 'failed'
    WHEN lease_token IS NOT NULL AND lease_until > :now THEN 'running'
    WHEN attempts > 0 THEN 'retrying' ELSE 'waiting' END)
