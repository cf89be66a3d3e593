-- The columns that a job and a trigger both have.
revision = :revision, schedule = input.schedule,
paused = input.paused, paused_at = input.paused_at, resumed_at = input.resumed_at,
requested = input.requested, requested_at = input.requested_at,
last_due_at = input.last_due_at, abandoned_due_at = input.abandoned_due_at,
next_due_at = input.next_due_at, next_start_at = input.next_start_at,
current_due_at = input.current_due_at, current_grid_at = input.current_grid_at,
current_ready_at = input.current_ready_at, current_attempts = input.current_attempts,
current_lost = input.current_lost,
lease_token = input.lease_token, lease_until = input.lease_until,
lease_phase = input.lease_phase, claimed_by = input.claimed_by, claimed_at = input.claimed_at,
claim_at = input.claim_at, extras = input.extras
