DELETE FROM punctual_jobs WHERE name = :job
