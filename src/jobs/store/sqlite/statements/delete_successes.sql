DELETE FROM punctual_one_shots
WHERE job = :job AND key = :key AND coalesce(lease_token, 0) = :token AND NOT replaced
