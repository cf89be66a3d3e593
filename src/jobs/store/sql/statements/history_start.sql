SELECT max(starts_at) AS starts_at FROM punctual_history_starts WHERE job = :job
