UPDATE punctual_one_shots SET lease_until = :now + :lease
FROM :input
WHERE punctual_one_shots.:row_id = (
        SELECT :row_id FROM punctual_one_shots AS shot WHERE shot.job = input.job AND shot.key = input.key
    )
    AND coalesce(lease_token, 0) = input.token
    AND (lease_until > :now + :margin OR NOT input.must_be_valid)
