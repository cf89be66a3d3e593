-- Each `ORDER BY` names the index to walk.
SELECT position, paused OR :all_paused AS paused,
    CASE WHEN lease_token IS NULL AND (requested > 0 OR NOT :all_paused) THEN claim_at END AS occurrence_at,
    (SELECT due.claim_at FROM punctual_triggers AS due
     WHERE due.job = input.job AND due.claim_at >= input.triggers_from AND due.lease_token IS NULL
        AND coalesce(due.current_lost, 0) < 2 AND :may_be_readable
     ORDER BY due.claim_at LIMIT 1) AS trigger_at,
    (SELECT due.claim_at FROM punctual_triggers AS due
     WHERE due.job = input.job AND due.claim_at IS NOT NULL AND due.lease_token IS NULL
        AND due.current_lost >= 2 AND :may_be_readable
     ORDER BY due.claim_at, due.key LIMIT 1) AS suspect_trigger_at,
    (SELECT shot.claim_at FROM punctual_one_shots AS shot
     WHERE shot.job = input.job AND shot.lost >= 2 AND shot.lease_token IS NULL AND shot.failed_at IS NULL
     ORDER BY shot.claim_at, shot.place LIMIT 1) AS suspect_one_shot_at
FROM :input LEFT JOIN punctual_jobs ON name = input.job
