UPDATE punctual_one_shots SET
    attempts = 0, lost = 0, failed_at = NULL, error = NULL, undecoded_since = NULL,
    retry_at = :now, place = :action
WHERE :row_id :among (:rows_of (
    SELECT (
        SELECT :row_id FROM punctual_one_shots AS shot
        WHERE shot.job = input.job AND shot.key = input.key AND place <> :action
            AND CASE WHEN lease_token IS NULL THEN failed_at IS NOT NULL OR attempts > 0 END
            AND :passes_filter AND :is_unchanged
            AND (:state IS NULL OR (:state = 'failed') = (failed_at IS NOT NULL))
    ) FROM :input
))
