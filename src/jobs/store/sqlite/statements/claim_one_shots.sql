-- `IN` makes one index probe for each priority. SQLite keeps no entries of deleted rows, so the
-- scan always starts at the beginning.
UPDATE punctual_one_shots SET :take_lease
WHERE rowid IN (
    SELECT id FROM (
        SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM (
            SELECT rowid AS id, :content_bytes AS bytes
            FROM punctual_one_shots AS shot INDEXED BY punctual_one_shots_waiting
            WHERE job = :job AND priority IN (-1, 0, 1) AND lease_token IS NULL AND failed_at IS NULL
                AND claim_at <= :now AND lost < 2
                AND NOT EXISTS (SELECT 1 FROM punctual_jobs WHERE name = :job AND paused) AND NOT :all_paused
                AND key NOT IN (SELECT key FROM punctual_detached_leases WHERE job = :job AND kind = 'one-shot')
            ORDER BY priority, claim_at, place, key
            LIMIT CASE WHEN :has_grant
                THEN (SELECT max(runs, 0) FROM punctual_grants WHERE job = :job ORDER BY earlier DESC LIMIT 1)
                ELSE :most END
        )
    ) WHERE bytes_before <= :most_bytes
)
RETURNING :claimed_columns
