-- SQLite's clock counts milliseconds. To keep two enqueues within one in order, the time is at least
-- that of the newest row, unless that is over a second ahead because the clock has been set back.
WITH clock AS MATERIALIZED (
    SELECT CASE WHEN last_place BETWEEN micros AND micros + 1000000 THEN last_place + 1 ELSE micros END AS now
    FROM (
        SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000 AS micros,
            (SELECT place FROM :schema.punctual_one_shots ORDER BY rowid DESC LIMIT 1) AS last_place
    )
)
-- Only a trigger can raise an error, and -1 attempts is what fires the one for a recurring job.
INSERT INTO :schema.punctual_one_shots (:enqueued_columns, attempts)
SELECT :values_from_input,
    coalesce((SELECT -1 FROM :schema.punctual_jobs WHERE name = input.job AND schedule IS NOT NULL), 0)
FROM :input WHERE true
:replace_on_conflict
