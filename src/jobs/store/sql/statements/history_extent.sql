SELECT count(*) AS records, min(started_at) AS oldest
FROM punctual_history WHERE job = :job AND :is_of_class
