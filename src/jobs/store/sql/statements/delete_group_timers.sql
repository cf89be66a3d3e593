DELETE FROM punctual_group_timers WHERE :row_id :among (:rows_of (
    SELECT (SELECT :row_id FROM :timer_of_group) FROM :input
)) AND :holds_admission_lock
