-- Makes the rows that `save_jobs` then fills in.
INSERT INTO punctual_jobs (name, revision)
SELECT job, expected FROM :input WHERE true
ON CONFLICT DO NOTHING
