CREATE INDEX punctual_one_shots_leased ON punctual_one_shots (job, lease_until)
    WHERE lease_token IS NOT NULL;
