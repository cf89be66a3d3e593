-- Replicas may declare different limits, so a grant goes only once it has left both our window and
-- its writer's. One without an expiry is taken to have our window, if we have a rate limit at all.
-- Every grant goes if the clock has been corrected since the last.
DELETE FROM punctual_grants WHERE :row_id :among (:rows_of (
    SELECT :row_id FROM punctual_grants
    WHERE job = :job AND claimed_at <= CASE
        WHEN (SELECT claimed_at FROM punctual_grants WHERE job = :job ORDER BY claimed_at DESC LIMIT 1)
            > :now + :largest_step_back
        THEN :never ELSE :now - :per
    END AND (claimed_at > :now + :largest_step_back OR coalesce(expires_at <= :now, :rate IS NOT NULL))
    ORDER BY claimed_at
))
