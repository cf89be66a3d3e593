CREATE TABLE punctual_schema (version INTEGER PRIMARY KEY) STRICT;
INSERT INTO punctual_schema VALUES (1);

CREATE TABLE punctual_jobs (
    name                 TEXT PRIMARY KEY,
    revision             INTEGER NOT NULL,
    declared             TEXT,
    schedule             TEXT,
    paused               INTEGER NOT NULL DEFAULT 0,
    requested            INTEGER NOT NULL DEFAULT 0,
    next_due_at          INTEGER,
    next_start_at        INTEGER,
    current_due_at       INTEGER,
    current_grid_at      INTEGER,
    current_ready_at     INTEGER,
    current_attempts     INTEGER,
    current_lost         INTEGER,
    lease_token          INTEGER,
    lease_until          INTEGER,
    claim_at             INTEGER,
    successes            INTEGER NOT NULL DEFAULT 0,
    failures             INTEGER NOT NULL DEFAULT 0,
    consecutive_failures INTEGER NOT NULL DEFAULT 0,
    last_success_at      INTEGER,
    last_error           TEXT,
    last_duration_us     INTEGER
) STRICT;

CREATE TABLE punctual_one_shots (
    job         TEXT NOT NULL CHECK (length(CAST(job AS BLOB)) BETWEEN 1 AND 255),
    key         TEXT NOT NULL CHECK (length(CAST(key AS BLOB)) BETWEEN 1 AND 255),
    due_at      INTEGER NOT NULL,
    retry_at    INTEGER,
    attempts    INTEGER NOT NULL DEFAULT 0,
    lost        INTEGER NOT NULL DEFAULT 0,
    lease_token INTEGER,
    lease_until INTEGER,
    failed_at   INTEGER,
    claim_at    INTEGER GENERATED ALWAYS AS (
        CASE WHEN failed_at IS NULL
            THEN max(coalesce(retry_at, due_at), coalesce(lease_until, retry_at, due_at)) END
    ) STORED,
    replaced    INTEGER NOT NULL DEFAULT 0,
    error       TEXT,
    -- Last, so that reading the other columns does not walk through it.
    payload     BLOB NOT NULL DEFAULT x'' CHECK (length(payload) <= 1048576),
    PRIMARY KEY (job, key)
) STRICT;
CREATE INDEX punctual_one_shots_claimable ON punctual_one_shots (job, claim_at)
    WHERE claim_at IS NOT NULL;
CREATE INDEX punctual_one_shots_failed ON punctual_one_shots (job, failed_at)
    WHERE failed_at IS NOT NULL;
