CREATE INDEX punctual_one_shots_after_group
    ON punctual_one_shots (after_job, after_group, (lease_until IS NULL), job, group_ready_at)
    WHERE after_group IS NOT NULL AND lease_token IS NULL AND failed_at IS NULL;
