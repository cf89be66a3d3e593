CREATE INDEX punctual_one_shots_retrying ON punctual_one_shots (job, claim_at, place, key)
    WHERE attempts > 0 AND lease_token IS NULL AND failed_at IS NULL;
