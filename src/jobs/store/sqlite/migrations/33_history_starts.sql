-- The time from which a job's successes, or its failures, are all in the history. There is a row once
-- pruning has deleted one of them.
CREATE TABLE punctual_history_starts (
    job       TEXT NOT NULL,
    succeeded INTEGER NOT NULL,
    starts_at INTEGER NOT NULL,
    PRIMARY KEY (job, succeeded)
) STRICT;
