DELETE FROM punctual_history_starts WHERE job = :job
