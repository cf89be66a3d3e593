UPDATE punctual_one_shots SET :take_lease
WHERE :row_id :among (:rows_of (
    SELECT :row_id FROM punctual_one_shots AS shot
    WHERE job = :job AND lost >= 2 AND lease_token IS NULL AND failed_at IS NULL AND claim_at <= :now
        AND (SELECT true FROM punctual_detached_leases
             WHERE job = :job AND kind = 'one-shot' AND key = shot.key LIMIT 1) IS NULL
        AND NOT EXISTS (SELECT 1 FROM punctual_jobs WHERE name = :job AND paused) AND NOT :all_paused
        AND (NOT :has_grant OR (SELECT runs FROM punctual_grants WHERE job = :job ORDER BY earlier DESC LIMIT 1) > 0)
    ORDER BY claim_at, place LIMIT 1 :lock_or_skip
))
RETURNING :claimed_columns
