-- The work whose own row, or with `writes_job` whose job's row, another transaction has locked.
SELECT position FROM :input
WHERE CASE kind
    WHEN 'one-shot' THEN (SELECT true FROM punctual_one_shots WHERE job = input.job AND key = input.key)
        AND (SELECT true FROM punctual_one_shots WHERE job = input.job AND key = input.key
             FOR UPDATE SKIP LOCKED) IS NULL
    WHEN 'trigger' THEN (SELECT true FROM punctual_triggers WHERE job = input.job AND key = input.key)
        AND (SELECT true FROM punctual_triggers WHERE job = input.job AND key = input.key
             FOR UPDATE SKIP LOCKED) IS NULL
END OR CASE
    WHEN writes_job THEN (SELECT true FROM punctual_jobs WHERE name = input.job)
        AND (SELECT true FROM punctual_jobs WHERE name = input.job FOR UPDATE SKIP LOCKED) IS NULL
END
