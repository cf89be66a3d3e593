UPDATE punctual_triggers SET
    :recurrence_values,
    payload = coalesce(input.payload, punctual_triggers.payload),
    failing = input.error IS NOT NULL OR (failing AND input.new_successes = 0),
    last_success_at = CASE WHEN input.new_successes = 0 OR input.is_backfill THEN last_success_at ELSE :now END,
    last_error = coalesce(input.error, last_error)
FROM :input
WHERE punctual_triggers.:row_id = coalesce(
        CASE WHEN :may_keep_lease THEN (
            SELECT :row_id FROM punctual_triggers AS stored
            WHERE stored.job = input.job AND stored.key = input.key AND coalesce(stored.lease_token, 0) = input.lease_token
            :weak_lock_or_skip
        ) END,
        (SELECT :row_id FROM punctual_triggers AS stored WHERE stored.job = input.job AND stored.key = input.key :lock_or_skip)
    )
    AND revision = input.expected
    AND :may_take_lease
RETURNING punctual_triggers.job AS job, punctual_triggers.key AS key
