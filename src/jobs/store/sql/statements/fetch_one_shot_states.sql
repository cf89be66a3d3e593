SELECT position, kept_until, failed_at, lease_token, lease_until, attempts
FROM :input JOIN punctual_one_shots AS shot ON shot.:row_id = (
    SELECT :row_id FROM punctual_one_shots WHERE job = input.job AND key = input.key
)
