UPDATE punctual_one_shots SET lease_until = :now + :lease
WHERE :row_id :among (:rows_of (
    SELECT (
        SELECT :row_id FROM punctual_one_shots
        WHERE job = input.job AND key = input.key AND coalesce(lease_token, 0) = input.token
            AND (lease_until > :now + :margin OR NOT input.must_be_valid)
        :weak_lock_or_skip
    ) FROM :input
))
RETURNING job, key, lease_token
