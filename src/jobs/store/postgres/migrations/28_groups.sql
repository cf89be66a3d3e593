ALTER TABLE punctual_one_shots
    ADD COLUMN group_name        text COLLATE "C",
    -- The group that it waits for, if it has none of its own.
    ADD COLUMN after_job         text COLLATE "C",
    ADD COLUMN after_group       text COLLATE "C",
    -- The trigger below keeps these two: its order of enqueueing in its group, and when its next
    -- attempt is due. `retry_at` cannot say that, since admission sets it to the time of its turn.
    ADD COLUMN group_place       bigint,
    ADD COLUMN group_ready_at    timestamptz,
    -- It has been admitted in order, so it stays first in its group until it ends.
    ADD COLUMN is_group_head     boolean,
    ADD COLUMN max_wait          interval,
    -- What `max_wait` counts from. While it is null, that is the time in `place`.
    ADD COLUMN first_enqueued_at timestamptz;

ALTER TABLE punctual_detached_leases ADD COLUMN group_name text COLLATE "C";

-- Zero is one at a time in order. It is null if release 0.2.0, which admits nothing, wrote the row.
ALTER TABLE punctual_declarations ADD COLUMN group_limit bigint;

-- Each row asks admission to look at a group again. If `after_job` is not empty, it is to look at
-- the job's one-shots that wait for that job's group. A group may have many rows here, since a
-- unique key would make one transaction wait for another.
CREATE TABLE punctual_wakes (
    id         bigint GENERATED ALWAYS AS IDENTITY,
    -- The new due time of the one-shot that caused it, if any. Only health reads this.
    due_at     timestamptz,
    job        text COLLATE "C" NOT NULL,
    after_job  text COLLATE "C" NOT NULL,
    group_name text COLLATE "C" NOT NULL,
    PRIMARY KEY (job, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- The same request, for a later time.
CREATE TABLE punctual_group_timers (
    job        text COLLATE "C" NOT NULL,
    after_job  text COLLATE "C" NOT NULL,
    group_name text COLLATE "C" NOT NULL,
    wake_at    timestamptz NOT NULL,
    -- False if it is only time to check again.
    has_work   boolean NOT NULL,
    PRIMARY KEY (job, group_name, after_job)
);
CREATE INDEX punctual_group_timers_by_time ON punctual_group_timers (job, wake_at);

CREATE TABLE punctual_paused_groups (
    job        text COLLATE "C" NOT NULL,
    group_name text COLLATE "C" NOT NULL,
    PRIMARY KEY (job, group_name)
);

-- The lock under which one process at a time admits a job's one-shots, and the limit that was last
-- used. After a change of limit every group is looked at, and `sweep_after` says how far that has come.
CREATE TABLE punctual_admissions (
    job          text COLLATE "C" PRIMARY KEY,
    token        bigint,
    instance_id  bigint,
    locked_at    timestamptz,
    locked_until timestamptz,
    group_limit  bigint,
    sweep_after  text COLLATE "C"
);

-- Holds a one-shot that is in a group or waits for one, whenever it is written without a lease, and
-- wakes its group. A held row has a `lease_until` at the end of 9999 and no token, so no claim of any
-- release sees it. Release 0.2.0 would never finish counting rows that had 'infinity' there.
--
-- It runs with its owner's rights, so an application's `INSERT` needs none on `punctual_wakes`.
-- Every operator and function in it must match a built-in one exactly, with no implicit cast.
-- Otherwise whoever may create objects in the schema could supply a closer match, and gain those rights.
CREATE OR REPLACE FUNCTION punctual_hold_and_wake() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
-- Statistics that were taken of a drained queue make a scan or a sort look free.
SET enable_seqscan = off SET enable_sort = off AS $$
DECLARE
    path text;
    wake text;
    last_place bigint;
    is_woken boolean;
    news timestamptz;
BEGIN
    -- Otherwise an account could gain those rights by putting the function on a table of its own.
    IF (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = tg_relid) <> current_user THEN
        RAISE 'the function punctual_hold_and_wake must have the same owner as the table %', tg_table_name
        USING ERRCODE = 'insufficient_privilege';
    END IF;
    -- The application's own search path may lead to another store. `SET` above puts it back.
    path := set_config('search_path', quote_ident(tg_table_schema) || ', pg_temp', true);

    IF coalesce(old.group_name, old.after_group) IS NOT NULL
        AND (old.group_name, old.after_job, old.after_group) IS DISTINCT FROM (new.group_name, new.after_job, new.after_group)
    THEN
        INSERT INTO punctual_wakes (job, after_job, group_name)
        VALUES (old.job, coalesce(old.after_job, ''), coalesce(old.group_name, old.after_group));
    END IF;

    -- A row that is inserted with a place keeps it, since a dump has a group's rows in any order.
    IF tg_op = 'UPDATE' AND (new.group_name IS DISTINCT FROM old.group_name OR (new.replaced AND NOT old.replaced)) THEN
        new.is_group_head := NULL;
        new.group_place := NULL;
    END IF;
    IF new.group_name IS NULL AND new.after_group IS NULL THEN
        new.group_ready_at := NULL;
        new.lease_until := CASE WHEN new.lease_token IS NOT NULL THEN new.lease_until END;
        RETURN new;
    END IF;
    IF octet_length(coalesce(new.group_name, new.after_group)) NOT BETWEEN 1 AND 255 THEN
        RAISE 'a group''s name must be 1 to 255 bytes' USING ERRCODE = 'check_violation';
    ELSIF (coalesce(new.after_job, '') = '') <> (new.after_group IS NULL) OR (new.group_name, new.after_group) IS NOT NULL THEN
        RAISE 'after_job and after_group go together, and not with group_name' USING ERRCODE = 'check_violation';
    END IF;

    IF new.group_name IS NOT NULL AND new.group_place IS NULL THEN
        -- If this transaction wrote the group's last row, it has woken the group already.
        SELECT group_place, xmin::text::bigint = txid_current() % 4294967296
            AND group_place >= (date_part('epoch'::text, now()) * 1e6::float8)::bigint
        INTO last_place, is_woken FROM punctual_one_shots
        WHERE job = new.job AND group_name = new.group_name ORDER BY group_place DESC, key DESC LIMIT 1;
        -- The clock orders enqueues that cannot see each other, and the last row guards against its steps.
        new.group_place := greatest((date_part('epoch'::text, clock_timestamp()) * 1e6::float8)::bigint, last_place + 1);
    END IF;
    IF new.group_ready_at IS NULL OR new.retry_at IS NULL OR new.retry_at IS DISTINCT FROM old.retry_at THEN
        -- Admission names a row by this time, and can bind none before the year 1.
        new.group_ready_at := greatest(coalesce(new.retry_at, new.due_at), '0001-01-01 00:00:00+00');
        news := CASE WHEN new.failed_at IS NULL AND new.lease_token IS NULL THEN new.group_ready_at END;
    END IF;
    IF new.lease_token IS NULL THEN
        new.lease_until := '9999-12-31 00:00:00+00';
    END IF;
    -- An update that fires no trigger also makes a row this transaction's, and wakes nothing.
    IF is_woken AND current_setting('punctual.last_wake'::text, true) <> ''::text THEN
        RETURN new;
    END IF;
    -- One wake does for a series of rows of one group, since they commit together.
    wake := ROW(tg_relid, new.job, new.after_job, coalesce(new.group_name, new.after_group));
    IF wake IS DISTINCT FROM current_setting('punctual.last_wake'::text, true) THEN
        wake := set_config('punctual.last_wake'::text, wake, true);
        INSERT INTO punctual_wakes (job, after_job, group_name, due_at)
        VALUES (new.job, coalesce(new.after_job, ''), coalesce(new.group_name, new.after_group), news);
    END IF;
    RETURN new;
END $$;

-- The library's statement for a batch holds its rows and wakes their groups itself. Their places are no
-- earlier than its transaction's time, which tells them from rows that are being restored.
CREATE TRIGGER punctual_one_shots_grouped BEFORE INSERT ON punctual_one_shots
    FOR EACH ROW WHEN (
        coalesce(new.group_name, new.after_group) IS NOT NULL
        AND (new.group_place >= int8(date_part('epoch'::text, now()) * 1e6::float8)) IS NOT TRUE
    )
    EXECUTE FUNCTION punctual_hold_and_wake();
-- Every replacement, outcome and retry sets `attempts`. No claim, renewal or admission sets any of these.
CREATE TRIGGER punctual_one_shots_group_changed
    BEFORE UPDATE OF attempts, failed_at, due_at, priority, group_name, after_job, after_group ON punctual_one_shots
    FOR EACH ROW WHEN (coalesce(old.group_name, old.after_group, new.group_name, new.after_group) IS NOT NULL)
    EXECUTE FUNCTION punctual_hold_and_wake();

-- If a stronger account migrates, the function must not have its rights.
DO $$ BEGIN
    EXECUTE (
        SELECT format('ALTER FUNCTION punctual_hold_and_wake() OWNER TO %s', relowner::regrole)
        FROM pg_class WHERE oid = 'punctual_one_shots'::regclass
    );
END $$;
-- A trigger fires without this right.
REVOKE ALL ON FUNCTION punctual_hold_and_wake() FROM PUBLIC;

-- Wakes the groups of deleted one-shots, or that of a cancelled run which has ended.
CREATE OR REPLACE FUNCTION punctual_wake_left_groups() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('search_path', quote_ident(tg_table_schema) || ', pg_temp', true);
    IF tg_level = 'ROW' THEN
        INSERT INTO punctual_wakes (job, after_job, group_name) VALUES (old.job, '', old.group_name);
    -- It looks first, so that an account needs rights on `punctual_wakes` only if there is such a row.
    ELSIF EXISTS (SELECT FROM deleted WHERE coalesce(group_name, after_group) IS NOT NULL) THEN
        INSERT INTO punctual_wakes (job, after_job, group_name)
        SELECT DISTINCT job, coalesce(after_job, ''), coalesce(group_name, after_group) FROM deleted
        WHERE coalesce(group_name, after_group) IS NOT NULL;
    END IF;
    RETURN NULL;
END $$;

-- Successes are deleted in batches, and a call for each row would cost more than its deletion.
CREATE TRIGGER punctual_one_shots_left_group AFTER DELETE ON punctual_one_shots
    REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT
    EXECUTE FUNCTION punctual_wake_left_groups();
CREATE TRIGGER punctual_detached_leases_left_group AFTER DELETE ON punctual_detached_leases
    FOR EACH ROW WHEN (old.group_name IS NOT NULL)
    EXECUTE FUNCTION punctual_wake_left_groups();
