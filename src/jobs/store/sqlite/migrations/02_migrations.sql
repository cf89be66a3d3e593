CREATE TABLE punctual_migrations (
    name           TEXT PRIMARY KEY,
    oldest_release TEXT NOT NULL,
    applied_at     INTEGER NOT NULL
) STRICT;
