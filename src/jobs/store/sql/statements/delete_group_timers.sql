DELETE FROM punctual_group_timers WHERE :row_id :among (:rows_of (
    SELECT (
        SELECT :row_id FROM punctual_group_timers
        WHERE job = :job AND group_name = input.name AND after_job = input.after_job
    ) FROM :input
)) AND :holds_admission_lock
