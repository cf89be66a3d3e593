-- The next one-shot of each job and priority, apart from suspects.
SELECT position, claim_at, place FROM :input JOIN punctual_one_shots AS next ON next.:row_id = (
    SELECT :row_id FROM punctual_one_shots
    WHERE job = input.job AND priority = input.level AND lease_token IS NULL AND failed_at IS NULL
        AND (claim_at, place) >= (input.from_at, input.from_place) AND claim_at < :held_at AND lost < 2
    ORDER BY claim_at, place, key LIMIT 1
)
