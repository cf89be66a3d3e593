-- One statement reads the rows and their counts, so a fold in between cannot count a run twice.
WITH totals AS MATERIALIZED (:count_totals)
SELECT punctual_jobs.*, totals.*, (
    SELECT count(*) FROM punctual_declarations
    WHERE job = punctual_jobs.name
        AND (SELECT expires_at FROM punctual_instances WHERE id = instance_id) > :now
) AS runners, (
    SELECT count(*) FROM punctual_declarations
    WHERE job = punctual_jobs.name AND NOT has_timeout
        AND (SELECT expires_at FROM punctual_instances WHERE id = instance_id) > :now
) AS runners_without_timeout
FROM punctual_jobs LEFT JOIN totals ON counted_job = name
WHERE name >= :key AND name <= :last_key ORDER BY name LIMIT :most
