UPDATE punctual_one_shots SET :moved_values FROM :input
WHERE punctual_one_shots.rowid = (
    SELECT rowid FROM punctual_one_shots AS shot WHERE rowid = input.address AND :is_as_read :lock_or_skip
) AND :holds_admission_lock
