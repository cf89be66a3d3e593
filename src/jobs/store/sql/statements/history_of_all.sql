SELECT * FROM punctual_history
WHERE succeeded = :succeeded AND (started_at, id) < (:at, :serial)
    AND started_at >= :earliest AND key >= :key AND key <= :last_key
    AND (NOT :failed OR :is_failure) AND (:of_any_kind OR is_trigger = :is_trigger)
ORDER BY started_at DESC, id DESC LIMIT :most
