CREATE INDEX punctual_one_shots_undecoded ON punctual_one_shots (job, undecoded_since)
    WHERE undecoded_since IS NOT NULL;
