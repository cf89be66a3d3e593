-- It moves only if there is a record to prune. It moves back only from a time that a wrong clock gave.
INSERT INTO punctual_history_starts (job, succeeded, starts_at)
SELECT job, succeeded, :at FROM punctual_history
WHERE job = :job AND :is_of_class AND started_at >= :start AND (started_at, id) < (:at, :serial)
ORDER BY started_at, id LIMIT 1
ON CONFLICT (job, succeeded) DO UPDATE SET starts_at = excluded.starts_at
WHERE punctual_history_starts.starts_at < excluded.starts_at OR punctual_history_starts.starts_at > :now
