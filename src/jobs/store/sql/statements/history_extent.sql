SELECT count(*) AS records, count(CASE WHEN :is_failure THEN 1 END) AS failures, min(started_at) AS oldest
FROM punctual_history WHERE job = :job AND succeeded = :succeeded
