-- The range and the order keep the planner from walking the job's timers by time.
punctual_group_timers
WHERE job = :job AND group_name = input.name AND after_job BETWEEN input.after_job AND input.after_job
ORDER BY after_job LIMIT 1
