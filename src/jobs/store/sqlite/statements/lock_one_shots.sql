-- The transaction has the whole file, so reading is enough.
SELECT :position AS position, lease_token, lease_until FROM punctual_one_shots
WHERE job = :job AND key = :key
