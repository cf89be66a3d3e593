-- Makes the rows that `save_triggers` then fills in.
INSERT INTO punctual_triggers (job, key, revision, schedule)
SELECT job, key, expected, '' FROM :input WHERE true
ON CONFLICT DO NOTHING
