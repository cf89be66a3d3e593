-- Whether a one-shot has not been enqueued, retried by request or failed for good since a mark.
-- The first two set `place` to their time.
(:last_place IS NULL OR (place <= :last_place AND coalesce(failed_at <= :last_failed_at, true)))
