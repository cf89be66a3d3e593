-- The row `shot` is the one that admission read, and has not changed since. Nor has the group of a
-- waiter that is to be admitted gained work.
job = :job AND coalesce(shot.after_job, '') = input.after_job AND coalesce(group_name, after_group) = input.name
    AND shot.place = input.place AND group_ready_at = input.ready_at
    AND lease_token IS NULL AND failed_at IS NULL AND (lease_until IS NULL) = (input.turn_at IS NULL)
    AND (input.after_job = '' OR input.turn_at IS NULL OR NOT :group_has_work)
