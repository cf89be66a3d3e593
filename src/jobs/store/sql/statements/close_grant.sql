-- Cuts the grant down to the claims that were made, and says how full the window is. The bound on
-- `lease_until` keeps the counts off the index entries of runs that ended long ago, and each order
-- names the index to walk.
UPDATE punctual_grants SET runs =
    (SELECT count(*) FROM (
        SELECT 1 FROM punctual_one_shots
        WHERE job = :job AND lease_token = :token AND lease_until >= :now ORDER BY lease_until
    ) AS one_shots)
    + (SELECT count(*) FROM (
        SELECT 1 FROM punctual_triggers
        WHERE job = :job AND lease_token = :token AND lease_until >= :now - :longest_claim ORDER BY lease_until
    ) AS triggers)
    + (SELECT count(*) FROM punctual_jobs WHERE name = :job AND lease_token = :token)
WHERE :row_id = (SELECT :row_id FROM punctual_grants WHERE job = :job ORDER BY earlier DESC LIMIT 1)
RETURNING
    earlier + runs - (SELECT earlier :first_grant_in_window) AS in_window,
    (SELECT claimed_at :first_grant_in_window) AS oldest_at
