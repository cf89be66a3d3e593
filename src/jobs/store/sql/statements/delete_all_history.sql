DELETE FROM punctual_history WHERE job = :job
