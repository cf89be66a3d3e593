-- The row at the input's address is the one that admission read, and has not changed since.
job = :job AND coalesce(after_job, '') = input.after_job AND coalesce(group_name, after_group) = input.name
    AND place = input.place AND group_ready_at = input.ready_at
    AND lease_token IS NULL AND failed_at IS NULL AND (lease_until IS NULL) = (input.turn_at IS NULL)
