SELECT punctual_jobs.*, (
    SELECT count(*) FROM punctual_declarations
    WHERE job = punctual_jobs.name
        AND (SELECT expires_at FROM punctual_instances WHERE id = instance_id) > :now
) AS runners
FROM punctual_jobs WHERE name >= :key AND name <= :last_key ORDER BY name LIMIT :most
