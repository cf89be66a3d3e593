DELETE FROM punctual_jobs WHERE name = :job RETURNING 1 AS one
