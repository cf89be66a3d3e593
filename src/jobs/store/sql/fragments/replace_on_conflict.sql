-- Applications have copied the effect of a replacement from the documentation, so it cannot change.
ON CONFLICT (job, key) DO UPDATE SET :replaced_values,
    retry_at = NULL, attempts = 0, lost = 0, failed_at = NULL, error = NULL,
    replaced = punctual_one_shots.lease_token IS NOT NULL
WHERE punctual_one_shots.failed_at IS NOT NULL OR punctual_one_shots.kept_until <= :now OR NOT excluded.if_absent
