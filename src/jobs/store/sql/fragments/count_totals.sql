-- For each job in a range of names, the sum of its counts that have `folded_by = :fold`.
-- The window runs from a job's newest row back to the present one.
SELECT job AS counted_job,
    CAST(sum(successes) AS bigint) AS new_successes,
    CAST(sum(failures) AS bigint) AS new_failures,
    CAST(sum(CASE WHEN successes_since = 0 THEN failures ELSE 0 END) AS bigint) AS trailing_failures,
    max(CASE WHEN successes > 0 AND NOT is_backfill THEN counted_at END) AS new_success_at,
    max(CASE WHEN failures > 0 THEN counted_at END) AS new_failure_at,
    max(CASE WHEN errors_since = 1 THEN error END) AS new_error,
    max(CASE WHEN rows_since = 1 THEN duration_us END) AS new_duration_us
FROM (
    SELECT job, successes, failures, counted_at, error, duration_us, is_backfill,
        sum(successes) OVER since AS successes_since,
        count(error) OVER since AS errors_since,
        count(*) OVER since AS rows_since
    FROM punctual_counts WHERE folded_by = :fold AND job >= :key AND job <= :last_key
    WINDOW since AS (PARTITION BY job ORDER BY counted_at DESC, id DESC ROWS UNBOUNDED PRECEDING)
) AS counts
GROUP BY job
