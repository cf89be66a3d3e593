UPDATE punctual_detached_leases SET lease_until = :now + :lease
WHERE :row_id :among (:rows_of (
    SELECT (
        SELECT :row_id FROM punctual_detached_leases
        WHERE job = input.job AND key = input.key AND kind = input.kind AND lease_token = input.token
            AND (lease_until > :now + :margin OR NOT input.must_be_valid)
        :weak_lock_or_skip
    ) FROM :input
))
RETURNING job, key, lease_token
