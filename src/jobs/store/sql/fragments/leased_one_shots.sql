-- Those of the job `input.job`, expired or not. The order names the index to walk.
(
    SELECT lease_until, lease_phase, claimed_at, replaced, retry_at, due_at, group_name FROM punctual_one_shots
    WHERE job = input.job AND lease_token IS NOT NULL AND lease_until >= :earliest ORDER BY lease_until
) AS leased
