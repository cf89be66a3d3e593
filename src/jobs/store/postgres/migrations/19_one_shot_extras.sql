ALTER TABLE punctual_one_shots
    -- The fields that only a body reads, in an encoding of the library's own.
    ADD COLUMN extras          bytea,
    -- When its payload first failed to decode, while it is being tried again for that.
    ADD COLUMN undecoded_since timestamptz,
    -- Its row in `punctual_checkpoints`.
    ADD COLUMN checkpoint_id   bigint,
    -- These three are set once it has succeeded, if it is kept.
    ADD COLUMN kept_until      timestamptz,
    ADD COLUMN kept_attempts   bigint,
    ADD COLUMN output          bytea,
    -- What the library's own insert did about an existing key. Any other insert leaves it null.
    ADD COLUMN if_absent       boolean;

-- The documented `INSERT` and release 0.2.0 know nothing of these columns, so a replacement that they
-- make would inherit them. The library's own replacement always gives `extras` another value.
CREATE OR REPLACE FUNCTION punctual_clear_extras() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    new.extras := nullif(new.extras, old.extras);
    new.undecoded_since := NULL;
    new.checkpoint_id := NULL;
    new.kept_until := NULL;
    new.kept_attempts := NULL;
    new.output := NULL;
    RETURN new;
END $$;
CREATE TRIGGER punctual_one_shots_clear_extras BEFORE UPDATE OF payload ON punctual_one_shots
    FOR EACH ROW WHEN (new.extras = old.extras OR old.undecoded_since IS NOT NULL
        OR old.checkpoint_id IS NOT NULL OR old.kept_until IS NOT NULL)
    EXECUTE FUNCTION punctual_clear_extras();

-- The documented `INSERT` for `if_absent` would yield to a kept success whose time is up, for as long
-- as no process prunes it.
--
-- It is planned in the application's session, where statistics of a drained queue make a scan look free.
CREATE OR REPLACE FUNCTION punctual_delete_expired_success() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    -- The application's own search path may lead to another store. `SET` above puts it back.
    PERFORM set_config('search_path', quote_ident(tg_table_schema) || ', pg_temp', true);
    -- It looks first, so that an account needs the right to delete only if there is such a row.
    IF (SELECT kept_until FROM punctual_one_shots WHERE job = new.job AND key = new.key) <= clock_timestamp() THEN
        -- `IS TRUE` keeps the planner from using the index of kept successes in place of the key.
        DELETE FROM punctual_one_shots
        WHERE job = new.job AND key = new.key AND (kept_until <= clock_timestamp()) IS TRUE;
    END IF;
    RETURN new;
END $$;
CREATE TRIGGER punctual_one_shots_delete_expired BEFORE INSERT ON punctual_one_shots
    FOR EACH ROW WHEN (new.if_absent IS NULL) EXECUTE FUNCTION punctual_delete_expired_success();
