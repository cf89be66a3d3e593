-- What outcomes add to their jobs' counters. Appending here keeps them from queueing on a job's
-- row. A row is also the receipt that shows its writer what a call did, if the reply was lost.
CREATE TABLE punctual_counts (
    instance_id bigint NOT NULL,
    call_number bigint NOT NULL,
    -- Orders the rows of one transaction.
    id          bigint NOT NULL,
    -- It is zero until upkeep has added the row to `punctual_jobs`.
    folded_by   bigint NOT NULL,
    counted_at  timestamptz NOT NULL,
    successes   bigint NOT NULL,
    failures    bigint NOT NULL,
    duration_us bigint,
    is_backfill boolean NOT NULL DEFAULT false,
    job         text COLLATE "C" NOT NULL,
    error       text,
    -- The writer's numbers for the claims, with spaces between them.
    claim_ids   text,
    PRIMARY KEY (instance_id, call_number, id)
);
CREATE INDEX punctual_counts_by_fold ON punctual_counts (folded_by, job, counted_at, id);

-- The leases whose rows were deleted while a process held them.
CREATE TABLE punctual_detached_leases (
    job            text COLLATE "C" NOT NULL,
    kind           text NOT NULL,
    key            text COLLATE "C" NOT NULL,
    lease_token    bigint NOT NULL,
    lease_until    timestamptz NOT NULL,
    lease_phase    text,
    claimed_by     text,
    claimed_at     timestamptz,
    due_at         timestamptz,
    attempts       bigint,
    is_cancelled   boolean NOT NULL,
    is_job_removed boolean NOT NULL,
    PRIMARY KEY (job, kind, key, lease_token)
);
