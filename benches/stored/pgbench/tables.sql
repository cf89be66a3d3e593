TRUNCATE punctual_jobs, punctual_one_shots;

-- The least that a history needs: a row for each run, and one index to list them by.
CREATE TABLE history (
    job         text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    due_at      timestamptz NOT NULL,
    attempt     bigint NOT NULL,
    started_at  timestamptz NOT NULL,
    duration_us bigint NOT NULL,
    outcome     smallint NOT NULL,
    instance    text NOT NULL
);
CREATE INDEX ON history (job, started_at);
