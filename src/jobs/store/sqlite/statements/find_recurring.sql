SELECT name FROM punctual_jobs WHERE name = :job AND schedule IS NOT NULL
