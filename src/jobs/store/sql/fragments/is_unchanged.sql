-- Whether a one-shot has not been enqueued, retried by request, kept or failed for good since a mark.
-- The first three set `place` to their time.
(:last_place IS NULL OR (place <= :last_place AND coalesce(failed_at <= :last_failed_at, true)))
