-- For keys that have few records, which are sorted here.
SELECT * FROM (
    SELECT * FROM punctual_history WHERE key <> '' AND key >= :key AND key <= :last_key
    ORDER BY key LIMIT :unlimited
) AS matching
WHERE job = coalesce(:job, job) AND (started_at, id) < (:at, :serial) AND started_at >= :earliest
    AND (NOT :failed OR :is_failure) AND (:of_any_kind OR is_trigger = :is_trigger)
ORDER BY started_at DESC, id DESC LIMIT :most
