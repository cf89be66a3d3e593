INSERT INTO punctual_wakes (job, after_job, group_name)
SELECT :job, after_job, name FROM :input WHERE :holds_admission_lock
ON CONFLICT DO NOTHING
