-- The row `shot` is the one that admission read, and has not changed since. Nor has the group of a
-- waiter that is to be admitted gained work.
job = :job AND coalesce(shot.after_job, '') = :after_job AND coalesce(group_name, after_group) = :name
    AND shot.place = :place AND group_ready_at = :ready_at
    AND lease_token IS NULL AND failed_at IS NULL AND (lease_until IS NULL) = (:turn_at IS NULL)
    AND (:after_job = '' OR :turn_at IS NULL OR NOT :group_has_work)
