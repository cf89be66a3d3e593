ALTER TABLE punctual_one_shots ADD COLUMN group_name TEXT;
-- The group that it waits for, if it has none of its own.
ALTER TABLE punctual_one_shots ADD COLUMN after_job TEXT;
ALTER TABLE punctual_one_shots ADD COLUMN after_group TEXT;
-- The triggers below keep these two: its order of enqueueing in its group, and when its next attempt
-- is due. `retry_at` cannot say that, since admission sets it to the time of its turn.
ALTER TABLE punctual_one_shots ADD COLUMN group_place INTEGER;
ALTER TABLE punctual_one_shots ADD COLUMN group_ready_at INTEGER;
-- It has been admitted in order, so it stays first in its group until it ends.
ALTER TABLE punctual_one_shots ADD COLUMN is_group_head INTEGER;
ALTER TABLE punctual_one_shots ADD COLUMN max_wait INTEGER;
-- What `max_wait` counts from. While it is null, that is the time in `place`.
ALTER TABLE punctual_one_shots ADD COLUMN first_enqueued_at INTEGER;

ALTER TABLE punctual_detached_leases ADD COLUMN group_name TEXT;

-- Zero is one at a time in order. It is null if release 0.2.0, which admits nothing, wrote the row.
ALTER TABLE punctual_declarations ADD COLUMN group_limit INTEGER;

-- Each row asks admission to look at a group again. If `after_job` is not empty, it is to look at
-- the job's one-shots that wait for that job's group.
CREATE TABLE punctual_wakes (
    id         INTEGER PRIMARY KEY,
    -- The new due time of the one-shot that caused it, if any. Only health reads this.
    due_at     INTEGER,
    job        TEXT NOT NULL,
    after_job  TEXT NOT NULL,
    group_name TEXT NOT NULL,
    -- Admission has read it and will delete it, so a later change needs a row of its own.
    is_taken   INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX punctual_wakes_by_job ON punctual_wakes (job, id);
CREATE UNIQUE INDEX punctual_wakes_by_group ON punctual_wakes (job, group_name, after_job) WHERE NOT is_taken;

-- The same request, for a later time.
CREATE TABLE punctual_group_timers (
    job        TEXT NOT NULL,
    after_job  TEXT NOT NULL,
    group_name TEXT NOT NULL,
    wake_at    INTEGER NOT NULL,
    -- False if it is only time to check again.
    has_work   INTEGER NOT NULL,
    PRIMARY KEY (job, group_name, after_job)
) STRICT;
CREATE INDEX punctual_group_timers_by_time ON punctual_group_timers (job, wake_at);

CREATE TABLE punctual_paused_groups (
    job        TEXT NOT NULL,
    group_name TEXT NOT NULL,
    PRIMARY KEY (job, group_name)
) STRICT;

-- The lock under which one process at a time admits a job's one-shots, and the limit that was last
-- used. After a change of limit every group is looked at, and `sweep_after` says how far that has come.
CREATE TABLE punctual_admissions (
    job          TEXT PRIMARY KEY,
    token        INTEGER,
    instance_id  INTEGER,
    locked_at    INTEGER,
    locked_until INTEGER,
    group_limit  INTEGER,
    sweep_after  TEXT
) STRICT;

-- These hold a one-shot that is in a group or waits for one, whenever it is written without a lease,
-- and wake its group. A held row has a `lease_until` on the last day of 9999 and no token, so no claim
-- of any release sees it.
CREATE TRIGGER punctual_one_shots_grouped AFTER INSERT ON punctual_one_shots
WHEN coalesce(new.group_name, new.after_group) IS NOT NULL
BEGIN
    -- Setting `due_at` fires the next trigger.
    UPDATE punctual_one_shots SET due_at = due_at WHERE rowid = new.rowid;
END;

-- Every replacement, outcome and retry sets `attempts`. No claim, renewal or admission sets any of these.
CREATE TRIGGER punctual_one_shots_group_changed
AFTER UPDATE OF attempts, failed_at, due_at, priority, group_name, after_job, after_group ON punctual_one_shots
WHEN coalesce(old.group_name, old.after_group, new.group_name, new.after_group) IS NOT NULL
BEGIN
    SELECT RAISE(ABORT, 'a group''s name must be 1 to 255 bytes')
    WHERE length(CAST(coalesce(new.group_name, new.after_group) AS BLOB)) NOT BETWEEN 1 AND 255;
    SELECT RAISE(ABORT, 'after_job and after_group go together, and not with group_name')
    WHERE (coalesce(new.after_job, '') = '') <> (new.after_group IS NULL)
        OR (new.group_name IS NOT NULL AND new.after_group IS NOT NULL);

    UPDATE punctual_one_shots SET
        lease_until = CASE
            WHEN lease_token IS NOT NULL THEN lease_until
            WHEN coalesce(group_name, after_group) IS NOT NULL THEN 253402214400000000
        END,
        -- Admission names a row by this time, and can bind none before the year 1.
        group_ready_at = max(-62135596800000000, CASE
            WHEN coalesce(group_name, after_group) IS NULL THEN NULL
            WHEN retry_at = old.retry_at THEN coalesce(group_ready_at, retry_at)
            ELSE coalesce(retry_at, due_at)
        END),
        is_group_head = CASE WHEN group_name = old.group_name AND replaced <= old.replaced THEN is_group_head END,
        group_place = CASE
            WHEN group_name IS NULL THEN NULL
            WHEN group_name = old.group_name AND replaced <= old.replaced AND group_place IS NOT NULL THEN group_place
            ELSE 1 + coalesce((
                SELECT max(group_place) FROM punctual_one_shots WHERE job = new.job AND group_name = new.group_name
            ), 0)
        END
    WHERE rowid = new.rowid;

    INSERT INTO punctual_wakes (job, after_job, group_name)
    SELECT old.job, coalesce(old.after_job, ''), coalesce(old.group_name, old.after_group)
    WHERE coalesce(old.group_name, old.after_group) IS NOT NULL
        AND (old.group_name, old.after_job, old.after_group) IS NOT (new.group_name, new.after_job, new.after_group)
    ON CONFLICT DO NOTHING;
    INSERT INTO punctual_wakes (job, after_job, group_name, due_at)
    SELECT new.job, coalesce(new.after_job, ''), coalesce(new.group_name, new.after_group), CASE
        WHEN new.failed_at IS NOT NULL OR new.lease_token IS NOT NULL OR new.retry_at = old.retry_at THEN NULL
        ELSE coalesce(new.retry_at, new.due_at)
    END
    WHERE coalesce(new.group_name, new.after_group) IS NOT NULL
    ON CONFLICT DO UPDATE SET due_at = excluded.due_at WHERE coalesce(excluded.due_at < due_at, due_at IS NULL);
END;

-- This cannot fail, since it has `OR IGNORE` and `punctual_wakes` is not `STRICT`. If it could, SQLite
-- would copy each page that any deletion changes, so as to be able to undo it.
CREATE TRIGGER punctual_one_shots_left_group AFTER DELETE ON punctual_one_shots
WHEN coalesce(old.group_name, old.after_group) IS NOT NULL
BEGIN
    INSERT OR IGNORE INTO punctual_wakes (job, after_job, group_name)
    VALUES (old.job, coalesce(old.after_job, ''), coalesce(old.group_name, old.after_group));
END;

CREATE TRIGGER punctual_detached_leases_left_group AFTER DELETE ON punctual_detached_leases
WHEN old.group_name IS NOT NULL
BEGIN
    INSERT INTO punctual_wakes (job, after_job, group_name) VALUES (old.job, '', old.group_name)
    ON CONFLICT DO NOTHING;
END;
