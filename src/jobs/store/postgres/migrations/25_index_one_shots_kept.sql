CREATE INDEX CONCURRENTLY punctual_one_shots_kept ON punctual_one_shots (job, kept_until, key)
    WHERE kept_until IS NOT NULL;
