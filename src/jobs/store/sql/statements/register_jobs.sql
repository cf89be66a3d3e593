INSERT INTO punctual_declarations (job, instance_id, schedule, retry_attempts, retry_first_us, retry_max_us,
    has_timeout, group_limit)
SELECT job, :instance, schedule, retry_attempts, retry_first_us, retry_max_us, has_timeout, group_limit
FROM :input WHERE true
ON CONFLICT (job, instance_id) DO UPDATE SET
    schedule = excluded.schedule, retry_attempts = excluded.retry_attempts,
    retry_first_us = excluded.retry_first_us, retry_max_us = excluded.retry_max_us,
    has_timeout = excluded.has_timeout, group_limit = excluded.group_limit
