-- Later statements of the transaction then see each row as this one does.
SELECT position, shot.* FROM :input, LATERAL (
    SELECT lease_token, lease_until FROM punctual_one_shots
    WHERE job = input.job AND key = input.key FOR UPDATE
) AS shot
