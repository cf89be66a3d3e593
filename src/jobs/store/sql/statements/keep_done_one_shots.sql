-- `apply_verdicts` then ends the lease. Release 0.2.0's `retry` would run a row that had attempts.
UPDATE punctual_one_shots SET
    kept_until = :now + input.age, kept_attempts = attempts, output = input.new_output,
    retry_at = :kept_at, attempts = 0, lost = 0, place = :now_micros,
    checkpoint_id = NULL, undecoded_since = NULL, group_name = NULL, after_job = NULL, after_group = NULL
FROM :input
WHERE punctual_one_shots.:row_id = (
        SELECT :row_id FROM punctual_one_shots AS shot
        WHERE shot.job = input.job AND shot.key = input.key AND NOT shot.replaced
    )
    AND :is_accepted
