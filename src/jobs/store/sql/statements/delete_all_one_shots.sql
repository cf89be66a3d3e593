DELETE FROM punctual_one_shots WHERE job = :job RETURNING 1 AS one
