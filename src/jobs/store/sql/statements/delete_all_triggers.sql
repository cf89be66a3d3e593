DELETE FROM punctual_triggers WHERE job = :job RETURNING 1 AS one
