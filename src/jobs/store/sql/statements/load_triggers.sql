-- Everything but the payload, which may be large.
SELECT position, revision, schedule, paused, paused_at, resumed_at, requested, requested_at, last_due_at,
    next_due_at, next_start_at, abandoned_due_at,
    current_due_at, current_grid_at, current_ready_at, current_attempts, current_lost,
    lease_token, lease_until, lease_phase, claimed_by, claimed_at, failing, extras
FROM :input JOIN punctual_triggers AS stored ON stored.:row_id = (
    SELECT :row_id FROM punctual_triggers WHERE job = input.job AND key = input.key
)
