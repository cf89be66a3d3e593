DELETE FROM punctual_checkpoints WHERE id :among (:rows_of (SELECT id FROM :input))
