SELECT name, claim_at, lease_token FROM punctual_jobs
WHERE claim_at <= :now + :within AND (NOT :all_paused OR requested > 0 OR lease_token IS NOT NULL)
