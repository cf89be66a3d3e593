-- A checkpoint counts only while the row of its work names its id. It has a row of its own so that
-- saving it does not rewrite that row's payload.
CREATE TABLE punctual_checkpoints (
    id          INTEGER PRIMARY KEY,
    -- The run that saved it, and how many that run had saved by then.
    lease_token INTEGER NOT NULL,
    serial      INTEGER NOT NULL,
    kind        TEXT NOT NULL,
    job         TEXT NOT NULL,
    key         TEXT NOT NULL,
    state       BLOB NOT NULL
) STRICT;

-- What the run last gave to `Run::progress`, and when it would end at its rate so far.
ALTER TABLE punctual_runs ADD COLUMN done INTEGER;
ALTER TABLE punctual_runs ADD COLUMN total INTEGER;
ALTER TABLE punctual_runs ADD COLUMN expected_end INTEGER;
