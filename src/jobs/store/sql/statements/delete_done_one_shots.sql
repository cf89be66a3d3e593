DELETE FROM punctual_one_shots WHERE :row_id IN (
    SELECT (
        SELECT :row_id FROM punctual_one_shots AS shot
        WHERE shot.job = input.job AND shot.key = input.key
            AND coalesce(shot.lease_token, 0) = input.token AND NOT shot.replaced
    ) FROM :input
)
