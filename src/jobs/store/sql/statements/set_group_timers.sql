INSERT INTO punctual_group_timers (job, after_job, group_name, wake_at, has_work)
SELECT :job, after_job, name, wake_at, has_work FROM :input WHERE :holds_admission_lock
ON CONFLICT (job, group_name, after_job) DO UPDATE SET wake_at = excluded.wake_at, has_work = excluded.has_work
