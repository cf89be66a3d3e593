SELECT name AS job, NULL AS key, false AS replaced FROM punctual_jobs WHERE name = :job AND schedule IS NOT NULL
