DELETE FROM punctual_group_timers WHERE job = :job
