CREATE TABLE punctual_migrations (
    name           text COLLATE "C" PRIMARY KEY,
    oldest_release text NOT NULL,
    started_at     timestamptz NOT NULL DEFAULT now(),
    -- Null while an index is being built.
    applied_at     timestamptz
);
