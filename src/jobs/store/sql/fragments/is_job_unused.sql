-- No process declares `jobs.name`, and it has no one-shots.
(SELECT true FROM punctual_declarations WHERE job = jobs.name LIMIT 1) IS NULL
    AND (SELECT true FROM punctual_one_shots WHERE job = jobs.name ORDER BY key LIMIT 1) IS NULL
