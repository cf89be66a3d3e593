CREATE INDEX CONCURRENTLY punctual_jobs_claimable ON punctual_jobs (claim_at)
    WHERE claim_at IS NOT NULL;
