-- A row with the time of a turn is admitted, and one without is held.
lease_until = CASE WHEN :turn_at IS NULL THEN :held_at END,
retry_at = coalesce(:turn_at, retry_at),
is_group_head = CASE WHEN :turn_at IS NULL THEN is_group_head WHEN :is_head THEN true END
