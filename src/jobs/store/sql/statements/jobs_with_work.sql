-- One index probe for each name, however many rows it has.
WITH RECURSIVE with_one_shots (name) AS (
    SELECT (SELECT job FROM punctual_one_shots ORDER BY job LIMIT 1)
    UNION ALL
    SELECT (SELECT job FROM punctual_one_shots WHERE job > name ORDER BY job LIMIT 1)
    FROM with_one_shots WHERE name IS NOT NULL
), with_triggers (name) AS (
    SELECT (SELECT job FROM punctual_triggers ORDER BY job LIMIT 1)
    UNION ALL
    SELECT (SELECT job FROM punctual_triggers WHERE job > name ORDER BY job LIMIT 1)
    FROM with_triggers WHERE name IS NOT NULL
)
SELECT name FROM with_one_shots UNION SELECT name FROM with_triggers
