SELECT after_job, group_name FROM punctual_group_timers
WHERE job = :job AND wake_at <= :now AND :holds_admission_lock
ORDER BY wake_at LIMIT :most
