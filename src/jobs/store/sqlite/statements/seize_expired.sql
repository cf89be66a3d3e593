UPDATE punctual_one_shots SET lease_token = :token
WHERE rowid IN (
    SELECT rowid FROM punctual_one_shots
    WHERE job = :job AND lease_token IS NOT NULL AND lease_until <= :now
    ORDER BY lease_until LIMIT :most
)
RETURNING key, due_at, attempts, lost, lease_token, lease_until, lease_phase, claimed_by, claimed_at
