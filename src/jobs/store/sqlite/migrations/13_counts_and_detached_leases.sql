-- What outcomes add to their jobs' counters. Appending here keeps them from queueing on a job's
-- row. A row is also the receipt that shows its writer what a call did, if the reply was lost.
CREATE TABLE punctual_counts (
    instance_id INTEGER NOT NULL,
    call_number INTEGER NOT NULL,
    -- Orders the rows of one transaction.
    id          INTEGER NOT NULL,
    -- It is zero until upkeep has added the row to `punctual_jobs`.
    folded_by   INTEGER NOT NULL,
    counted_at  INTEGER NOT NULL,
    successes   INTEGER NOT NULL,
    failures    INTEGER NOT NULL,
    duration_us INTEGER,
    is_backfill INTEGER NOT NULL DEFAULT 0,
    job         TEXT NOT NULL,
    error       TEXT,
    -- The writer's numbers for the claims, with spaces between them.
    claim_ids   TEXT,
    PRIMARY KEY (instance_id, call_number, id)
) STRICT;
CREATE INDEX punctual_counts_by_fold ON punctual_counts (folded_by, job, counted_at, id);

-- The leases whose rows were deleted while a process held them.
CREATE TABLE punctual_detached_leases (
    job            TEXT NOT NULL,
    kind           TEXT NOT NULL,
    key            TEXT NOT NULL,
    lease_token    INTEGER NOT NULL,
    lease_until    INTEGER NOT NULL,
    lease_phase    TEXT,
    claimed_by     TEXT,
    claimed_at     INTEGER,
    due_at         INTEGER,
    attempts       INTEGER,
    is_cancelled   INTEGER NOT NULL,
    is_job_removed INTEGER NOT NULL,
    PRIMARY KEY (job, kind, key, lease_token)
) STRICT;
