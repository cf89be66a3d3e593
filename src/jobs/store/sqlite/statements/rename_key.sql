-- For a key that is not UTF-8, which no call could name.
UPDATE punctual_one_shots SET key = :key WHERE job = :job AND key = CAST(:bytes AS TEXT)
