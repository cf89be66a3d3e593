-- Cuts the grant down to the claims that were made, and says how full the window is.
UPDATE punctual_grants SET runs =
    (SELECT count(*) FROM punctual_one_shots WHERE job = :job AND lease_token = :token)
    + (SELECT count(*) FROM punctual_triggers WHERE job = :job AND lease_token = :token)
    + (SELECT count(*) FROM punctual_jobs WHERE name = :job AND lease_token = :token)
WHERE job = :job AND earlier = (SELECT max(earlier) FROM punctual_grants WHERE job = :job)
RETURNING
    earlier + runs - (SELECT min(earlier) FROM punctual_grants WHERE job = :job) AS in_window,
    (SELECT min(claimed_at) FROM punctual_grants WHERE job = :job) AS oldest_at
