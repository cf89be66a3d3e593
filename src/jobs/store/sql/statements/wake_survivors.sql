-- A one-shot that was enqueued while its job was being removed is still there, but its wake may not be.
INSERT INTO punctual_wakes (job, after_job, group_name)
SELECT DISTINCT job, coalesce(after_job, ''), coalesce(group_name, after_group) FROM punctual_one_shots
WHERE job = :job AND coalesce(group_name, after_group) IS NOT NULL
ON CONFLICT DO NOTHING
