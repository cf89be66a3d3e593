-- When the latest pause began. It is null if release 0.2.0 made the pause.
ALTER TABLE punctual_jobs ADD COLUMN paused_at INTEGER;
ALTER TABLE punctual_triggers ADD COLUMN paused_at INTEGER;
ALTER TABLE punctual_triggers ADD COLUMN resumed_at INTEGER;
