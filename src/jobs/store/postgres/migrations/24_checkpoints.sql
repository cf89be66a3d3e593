-- A checkpoint counts only while the row of its work names its id. It has a row of its own so that
-- saving it does not rewrite that row's index entries, or wait for a renewal of its lease.
CREATE TABLE punctual_checkpoints (
    id          bigint PRIMARY KEY,
    -- The run that saved it, and how many that run had saved by then.
    lease_token bigint NOT NULL,
    serial      bigint NOT NULL,
    kind        text NOT NULL,
    job         text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    state       bytea NOT NULL
);

-- What the run last gave to `Run::progress`, and when it would end at its rate so far.
ALTER TABLE punctual_runs ADD COLUMN done bigint, ADD COLUMN total bigint, ADD COLUMN expected_end timestamptz;
