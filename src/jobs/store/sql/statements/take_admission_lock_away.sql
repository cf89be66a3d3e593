-- A round of admission that is under way has not seen this change, so its writes must be refused.
INSERT INTO punctual_admissions (job) VALUES (:job) ON CONFLICT (job) DO UPDATE SET token = NULL
