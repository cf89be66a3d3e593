SELECT * FROM (
    SELECT ready.*, sum(length(payload)) OVER (ROWS UNBOUNDED PRECEDING) - length(payload) AS bytes_before
    FROM (
        SELECT * FROM punctual_triggers AS due
        WHERE :trigger_may_be_claimed AND claim_at >= :start AND coalesce(current_lost, 0) < 2
        ORDER BY claim_at LIMIT :most
    ) AS ready
) AS sized
WHERE bytes_before <= :most_bytes
