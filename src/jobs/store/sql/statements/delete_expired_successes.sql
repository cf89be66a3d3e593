DELETE FROM punctual_one_shots WHERE :row_id :among (:rows_of (
    SELECT :row_id FROM punctual_one_shots WHERE job = :job AND kept_until >= :start AND kept_until <= :now
    ORDER BY kept_until LIMIT :most :lock_or_skip
))
