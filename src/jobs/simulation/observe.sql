-- What the transaction in progress has written. The simulation reads those rows back, and so
-- depends on no statement of the store.
CREATE TEMP TABLE written (kind TEXT NOT NULL, job TEXT, key TEXT, number INTEGER);

-- The one-shots that an application's open transaction holds. A key may have no row yet.
CREATE TEMP TABLE locked (job TEXT NOT NULL, key TEXT NOT NULL, until INTEGER NOT NULL);

CREATE TEMP TRIGGER one_shot_inserted AFTER INSERT ON punctual_one_shots
BEGIN INSERT INTO written VALUES ('one-shot', new.job, new.key, NULL); END;

-- Only the simulation changes a row's job, to hide the row from a statement that skips locks.
CREATE TEMP TRIGGER one_shot_updated AFTER UPDATE ON punctual_one_shots WHEN new.job = old.job
BEGIN INSERT INTO written VALUES ('one-shot', new.job, new.key, NULL); END;

CREATE TEMP TRIGGER one_shot_deleted AFTER DELETE ON punctual_one_shots
BEGIN INSERT INTO written VALUES ('one-shot', old.job, old.key, NULL); END;

CREATE TEMP TRIGGER trigger_inserted AFTER INSERT ON punctual_triggers
BEGIN INSERT INTO written VALUES ('trigger', new.job, new.key, NULL); END;

CREATE TEMP TRIGGER trigger_updated AFTER UPDATE ON punctual_triggers
BEGIN INSERT INTO written VALUES ('trigger', new.job, new.key, NULL); END;

CREATE TEMP TRIGGER trigger_deleted AFTER DELETE ON punctual_triggers
BEGIN INSERT INTO written VALUES ('trigger', old.job, old.key, NULL); END;

CREATE TEMP TRIGGER job_inserted AFTER INSERT ON punctual_jobs
BEGIN INSERT INTO written VALUES ('job', new.name, '', NULL); END;

-- The checks read the counters through the public API, so a change of those alone is left out.
CREATE TEMP TRIGGER job_updated
AFTER UPDATE OF revision, schedule, paused, requested, claim_at, lease_token, lease_until, lease_phase
ON punctual_jobs
BEGIN INSERT INTO written VALUES ('job', new.name, '', NULL); END;

CREATE TEMP TRIGGER job_deleted AFTER DELETE ON punctual_jobs
BEGIN INSERT INTO written VALUES ('job', old.name, '', NULL); END;

CREATE TEMP TRIGGER record_inserted AFTER INSERT ON punctual_history
BEGIN INSERT INTO written VALUES ('record', NULL, NULL, new.rowid); END;

CREATE TEMP TRIGGER record_deleted AFTER DELETE ON punctual_history
BEGIN INSERT INTO written VALUES ('deleted record', NULL, NULL, old.rowid); END;

CREATE TEMP TRIGGER checkpoint_inserted AFTER INSERT ON punctual_checkpoints
BEGIN INSERT INTO written VALUES ('checkpoint', NULL, NULL, new.id); END;

CREATE TEMP TRIGGER checkpoint_updated AFTER UPDATE ON punctual_checkpoints
BEGIN INSERT INTO written VALUES ('checkpoint', NULL, NULL, new.id); END;

CREATE TEMP TRIGGER pause_inserted AFTER INSERT ON punctual_pause
BEGIN INSERT INTO written VALUES ('pause', NULL, NULL, new.paused); END;

CREATE TEMP TRIGGER pause_updated AFTER UPDATE ON punctual_pause
BEGIN INSERT INTO written VALUES ('pause', NULL, NULL, new.paused); END;

CREATE TEMP TRIGGER group_paused AFTER INSERT ON punctual_paused_groups
BEGIN INSERT INTO written VALUES ('group pause', new.job, new.group_name, true); END;

CREATE TEMP TRIGGER group_resumed AFTER DELETE ON punctual_paused_groups
BEGIN INSERT INTO written VALUES ('group pause', old.job, old.group_name, false); END;

CREATE TEMP TRIGGER detached_lease_ended AFTER DELETE ON punctual_detached_leases
BEGIN INSERT INTO written VALUES ('detached ' || old.kind, old.job, old.key, old.lease_token); END;

CREATE TEMP TRIGGER admission_inserted AFTER INSERT ON punctual_admissions
BEGIN INSERT INTO written VALUES ('admission lock', new.job, NULL, new.locked_until); END;

CREATE TEMP TRIGGER admission_updated AFTER UPDATE OF token ON punctual_admissions
BEGIN INSERT INTO written VALUES ('admission lock', new.job, NULL, iif(new.token IS NULL, NULL, new.locked_until)); END;

CREATE TEMP TRIGGER admission_deleted AFTER DELETE ON punctual_admissions
BEGIN INSERT INTO written VALUES ('admission lock', old.job, NULL, NULL); END;
