-- The job is being removed, so no admission of its own will tell those that wait for its groups.
INSERT INTO punctual_wakes (job, after_job, group_name)
SELECT DISTINCT job, after_job, after_group FROM punctual_one_shots
WHERE after_job = :job AND after_group IS NOT NULL AND lease_token IS NULL AND failed_at IS NULL
ON CONFLICT DO NOTHING
