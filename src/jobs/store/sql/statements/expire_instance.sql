UPDATE punctual_instances SET last_seen_at = :earliest, expires_at = :earliest
WHERE id = :instance AND last_seen_at >= :seen_after
