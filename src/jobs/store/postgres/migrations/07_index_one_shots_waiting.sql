CREATE INDEX CONCURRENTLY punctual_one_shots_waiting
    ON punctual_one_shots (job, priority, claim_at, place, key)
    WHERE lease_token IS NULL AND failed_at IS NULL;
