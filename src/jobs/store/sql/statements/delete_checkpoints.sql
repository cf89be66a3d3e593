DELETE FROM punctual_checkpoints WHERE id :among (:rows_of (
    SELECT (SELECT id FROM punctual_checkpoints WHERE id = input.id :lock_or_skip) FROM :input
))
