-- The time from which a job's successes, or its failures, are all in the history. There is a row once
-- pruning has deleted one of them.
CREATE TABLE punctual_history_starts (
    job       text COLLATE "C" NOT NULL,
    succeeded boolean NOT NULL,
    starts_at timestamptz NOT NULL,
    PRIMARY KEY (job, succeeded)
);
