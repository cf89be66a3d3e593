-- The kept successes lie between the two parts.
SELECT * FROM (
    SELECT * FROM (
        SELECT key, claim_at AS at, place, :listed_bytes AS bytes FROM punctual_one_shots
        WHERE :is_listed_as_waiting AND (claim_at, place, key) >= (:at, :serial, :key) AND claim_at < :kept_at
        ORDER BY claim_at, place, key LIMIT :skip + :most
    ) AS usual
    UNION ALL
    SELECT * FROM (
        SELECT key, claim_at AS at, place, :listed_bytes AS bytes FROM punctual_one_shots
        WHERE :is_listed_as_waiting AND (claim_at, place, key) >= (:at_past_kept, :serial_past_kept, :key)
        ORDER BY claim_at, place, key LIMIT :skip + :most
    ) AS distant
) AS waiting
ORDER BY at, place, key LIMIT :most OFFSET :skip
