-- These statements hold up no reader or writer, so they can wait until autovacuum gives way.
SET LOCAL lock_timeout = '2s';

-- Every run can leave dead rows in these tables. At its default pace autovacuum dirties at most 40 MB
-- a second, for all tables together, and a busy queue outgrows that for good. This is ten times as much.
ALTER TABLE punctual_one_shots SET (autovacuum_vacuum_cost_limit = 2000);
ALTER TABLE punctual_triggers SET (autovacuum_vacuum_cost_limit = 2000);
ALTER TABLE punctual_history SET (autovacuum_vacuum_cost_limit = 2000);
ALTER TABLE punctual_wakes SET (autovacuum_vacuum_cost_limit = 2000);
ALTER TABLE punctual_checkpoints SET (autovacuum_vacuum_cost_limit = 2000);
