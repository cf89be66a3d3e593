-- The latest pause of all jobs. It has one row, from the first such pause on.
CREATE TABLE punctual_pause (
    id         INTEGER PRIMARY KEY CHECK (id = 1),
    paused     INTEGER NOT NULL,
    paused_at  INTEGER NOT NULL,
    resumed_at INTEGER
) STRICT;
