-- -1 is high and 1 is low.
ALTER TABLE punctual_one_shots ADD COLUMN priority INTEGER NOT NULL DEFAULT 0 CHECK (priority BETWEEN -1 AND 1);
-- Orders one-shots that are due at the same time: when it was enqueued, in microseconds.
ALTER TABLE punctual_one_shots ADD COLUMN place INTEGER NOT NULL DEFAULT 0;
ALTER TABLE punctual_one_shots ADD COLUMN lease_phase TEXT;
ALTER TABLE punctual_one_shots ADD COLUMN claimed_by TEXT;
ALTER TABLE punctual_one_shots ADD COLUMN claimed_at INTEGER;
