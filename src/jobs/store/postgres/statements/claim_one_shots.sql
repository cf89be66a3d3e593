-- One index probe for each priority, so that future rows of one never hide the due rows of the
-- next. A join in place of the array would ask the file system for the table's size at every row.
UPDATE punctual_one_shots SET :take_lease
WHERE ctid = ANY (ARRAY(
    SELECT id FROM :input, LATERAL (
        SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM (
            SELECT ready.* FROM generate_series(-1, 1) AS level, LATERAL (
                SELECT ctid AS id, :content_bytes AS bytes FROM punctual_one_shots AS shot
                WHERE job = input.job AND priority = level AND lease_token IS NULL AND failed_at IS NULL
                    AND (claim_at, place) >= (
                        CASE level WHEN -1 THEN input.high_at WHEN 0 THEN input.normal_at ELSE input.low_at END,
                        CASE level WHEN -1 THEN input.high_place WHEN 0 THEN input.normal_place ELSE input.low_place END
                    )
                    AND claim_at <= :now AND lost < 2
                    -- The first test is made once for the job, and nearly always spares each row the second.
                    AND NOT CASE WHEN EXISTS (SELECT FROM punctual_detached_leases WHERE job = input.job)
                        THEN EXISTS (
                            SELECT FROM punctual_detached_leases
                            WHERE job = input.job AND kind = 'one-shot' AND key = shot.key
                        ) ELSE false END
                ORDER BY claim_at, place, key LIMIT input.most FOR UPDATE SKIP LOCKED
            ) AS ready
            WHERE NOT EXISTS (SELECT FROM punctual_jobs WHERE name = input.job AND paused) AND NOT :all_paused
            LIMIT CASE WHEN :has_grant
                THEN (SELECT greatest(runs, 0) FROM punctual_grants WHERE job = input.job ORDER BY earlier DESC LIMIT 1)
                ELSE input.most END
        ) AS taken
    ) AS sized
    WHERE bytes_before <= :most_bytes
))
RETURNING :claimed_columns
