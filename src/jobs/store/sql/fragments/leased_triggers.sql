-- Those of the job `input.job`, expired or not. The order names the index to walk.
(
    SELECT lease_until, lease_phase FROM punctual_triggers
    WHERE job = input.job AND lease_token IS NOT NULL ORDER BY lease_until
) AS leased
