SELECT position, paused, claim_at AS occurrence_at,
    (SELECT shot.claim_at FROM punctual_one_shots AS shot
     WHERE shot.job = input.job AND shot.claim_at IS NOT NULL
     ORDER BY shot.claim_at LIMIT 1) AS one_shot_at,
    (SELECT shot.lease_until FROM punctual_one_shots AS shot
     WHERE shot.job = input.job AND shot.lease_token IS NOT NULL
     ORDER BY shot.lease_until LIMIT 1) AS lease_ends_at,
    (SELECT due.claim_at FROM punctual_triggers AS due
     WHERE due.job = input.job AND due.claim_at IS NOT NULL
     ORDER BY due.claim_at LIMIT 1) AS trigger_at
FROM :input LEFT JOIN punctual_jobs ON name = input.job
