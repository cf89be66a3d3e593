CREATE INDEX punctual_one_shots_dead ON punctual_one_shots (job, failed_at, key)
    WHERE failed_at IS NOT NULL;
