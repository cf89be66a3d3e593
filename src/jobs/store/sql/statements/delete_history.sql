DELETE FROM punctual_history WHERE :row_id :among (:rows_of (
    SELECT :row_id FROM punctual_history
    WHERE job = :job AND :is_of_class AND started_at >= :start AND (started_at, id) < (:at, :serial)
    ORDER BY started_at, id LIMIT :most
))
