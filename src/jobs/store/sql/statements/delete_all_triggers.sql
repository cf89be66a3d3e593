DELETE FROM punctual_triggers WHERE job = :job
