-- The row then stays locked, so nobody can take the admission lock before this transaction ends.
UPDATE punctual_admissions SET group_limit = :group_limit, sweep_after = :sweep_after
WHERE job = :job AND token = :token
