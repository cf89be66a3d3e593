CREATE TABLE punctual_schema (version bigint PRIMARY KEY);
INSERT INTO punctual_schema VALUES (1);

CREATE TABLE punctual_jobs (
    name                 text COLLATE "C" PRIMARY KEY,
    revision             bigint NOT NULL,
    declared             text,
    schedule             text,
    paused               boolean NOT NULL DEFAULT false,
    requested            bigint NOT NULL DEFAULT 0,
    next_due_at          timestamptz,
    next_start_at        timestamptz,
    current_due_at       timestamptz,
    current_grid_at      timestamptz,
    current_ready_at     timestamptz,
    current_attempts     bigint,
    current_lost         bigint,
    lease_token          bigint,
    lease_until          timestamptz,
    claim_at             timestamptz,
    successes            bigint NOT NULL DEFAULT 0,
    failures             bigint NOT NULL DEFAULT 0,
    consecutive_failures bigint NOT NULL DEFAULT 0,
    last_success_at      timestamptz,
    last_error           text,
    last_duration_us     bigint
);

CREATE TABLE punctual_one_shots (
    job         text COLLATE "C" NOT NULL CHECK (octet_length(job) BETWEEN 1 AND 255),
    key         text COLLATE "C" NOT NULL CHECK (octet_length(key) BETWEEN 1 AND 255),
    due_at      timestamptz NOT NULL CHECK (isfinite(due_at)),
    retry_at    timestamptz,
    attempts    bigint NOT NULL DEFAULT 0,
    lost        bigint NOT NULL DEFAULT 0,
    lease_token bigint,
    lease_until timestamptz,
    failed_at   timestamptz,
    claim_at    timestamptz GENERATED ALWAYS AS (
        CASE WHEN failed_at IS NULL THEN greatest(coalesce(retry_at, due_at), lease_until) END
    ) STORED,
    replaced    boolean NOT NULL DEFAULT false,
    error       text,
    payload     bytea NOT NULL DEFAULT '' CHECK (octet_length(payload) <= 1048576),
    PRIMARY KEY (job, key)
) WITH (
    -- Dead rows gather where claims look first, however many live ones wait behind them.
    autovacuum_vacuum_scale_factor = 0.01,
    autovacuum_vacuum_threshold = 1000
);
CREATE INDEX punctual_one_shots_claimable ON punctual_one_shots (job, claim_at)
    WHERE claim_at IS NOT NULL;
CREATE INDEX punctual_one_shots_failed ON punctual_one_shots (job, failed_at)
    WHERE failed_at IS NOT NULL;
