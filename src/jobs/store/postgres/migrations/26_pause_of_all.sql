-- The latest pause of all jobs. It has one row, from the first such pause on.
CREATE TABLE punctual_pause (
    id         bigint PRIMARY KEY CHECK (id = 1),
    paused     boolean NOT NULL,
    paused_at  timestamptz NOT NULL,
    resumed_at timestamptz
);
