-- Plain SQL cannot raise an error, so the application's own statement for enqueueing calls this.
CREATE OR REPLACE FUNCTION punctual_refuse_recurring(job text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'job "%" recurs, so it takes no one-shots; use run_now', job USING ERRCODE = 'check_violation';
END $$;
GRANT EXECUTE ON FUNCTION punctual_refuse_recurring(text) TO PUBLIC;

-- Only the application's own statement for a checkpoint sets these, for the triggers below to read.
ALTER TABLE punctual_checkpoints ADD COLUMN is_progress boolean, ADD COLUMN attachment bytea, ADD COLUMN lease interval;

-- Refuses a checkpoint whose run has lost its lease. Otherwise it takes a lock that lets renewals pass,
-- and keeps any process from ending the lease until the application's transaction has ended.
--
-- It is planned in the application's session, where statistics of a drained queue make a scan look free.
CREATE OR REPLACE FUNCTION punctual_hold_lease() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    idle_limit interval := current_setting('idle_in_transaction_session_timeout');
    lease_millis text := least(ceil(date_part('epoch', new.lease) * 1000), 2147483647)::int;
BEGIN
    -- The application's own search path may lead to another store. The function's `SET` clause restores
    -- that path on return.
    PERFORM set_config('search_path', quote_ident(tg_table_schema) || ', pg_temp', true);
    IF new.kind = 'one-shot' THEN
        PERFORM FROM punctual_one_shots
        WHERE job = new.job AND key = new.key AND coalesce(lease_token, 0) = new.lease_token FOR KEY SHARE;
    ELSIF new.kind = 'trigger' THEN
        PERFORM FROM punctual_triggers
        WHERE job = new.job AND key = new.key AND coalesce(lease_token, 0) = new.lease_token FOR KEY SHARE;
    ELSE
        PERFORM FROM punctual_jobs WHERE name = new.job AND coalesce(lease_token, 0) = new.lease_token FOR KEY SHARE;
    END IF;
    -- A run whose job or trigger was removed is left to end.
    IF NOT FOUND THEN
        PERFORM FROM punctual_detached_leases
        WHERE job = new.job AND kind = new.kind AND key = new.key AND lease_token = new.lease_token AND NOT is_cancelled
        FOR KEY SHARE;
    END IF;
    IF NOT FOUND THEN
        RAISE 'the checkpoint was not saved: the run has been cancelled or has lost its lease'
        USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    -- Otherwise a process that stalls in the transaction would keep its work from every other.
    IF idle_limit = interval '0' OR idle_limit > new.lease THEN
        PERFORM set_config('idle_in_transaction_session_timeout', lease_millis, true);
    END IF;
    -- A transaction is not idle while the server waits for the process to read a reply.
    IF current_setting('tcp_user_timeout') = '0' THEN
        PERFORM set_config('tcp_user_timeout', lease_millis, true);
    END IF;
    RETURN new;
END $$;
CREATE TRIGGER punctual_checkpoints_hold_lease BEFORE INSERT ON punctual_checkpoints
    FOR EACH ROW WHEN (new.is_progress IS NOT NULL) EXECUTE FUNCTION punctual_hold_lease();

-- Makes the work's row name the checkpoint. Writing that row holds up renewals, so it waits for the commit.
--
-- A job or trigger gets a new revision, so that a process which has read the row cannot save it without
-- the attachment. Revisions are odd, hence the 2.
CREATE OR REPLACE FUNCTION punctual_attach_checkpoint() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    id_bytes bytea := substr(new.attachment, 7, 8);
BEGIN
    PERFORM set_config('search_path', quote_ident(tg_table_schema) || ', pg_temp', true);
    IF new.kind = 'one-shot' THEN
        UPDATE punctual_one_shots SET checkpoint_id = new.id, lost = CASE WHEN new.is_progress THEN 0 ELSE lost END
        WHERE job = new.job AND key = new.key AND coalesce(lease_token, 0) = new.lease_token AND NOT replaced
            AND (checkpoint_id IS DISTINCT FROM new.id OR (new.is_progress AND lost > 0));
    ELSIF new.kind = 'trigger' THEN
        UPDATE punctual_triggers SET revision = revision + 2, extras = coalesce(extras, '') || new.attachment,
            current_lost = CASE WHEN new.is_progress THEN 0 ELSE current_lost END
        WHERE job = new.job AND key = new.key AND coalesce(lease_token, 0) = new.lease_token
            AND (position(id_bytes IN coalesce(extras, '')) = 0 OR (new.is_progress AND current_lost > 0));
    ELSE
        UPDATE punctual_jobs SET revision = revision + 2, extras = coalesce(extras, '') || new.attachment,
            current_lost = CASE WHEN new.is_progress THEN 0 ELSE current_lost END
        WHERE name = new.job AND coalesce(lease_token, 0) = new.lease_token
            AND (position(id_bytes IN coalesce(extras, '')) = 0 OR (new.is_progress AND current_lost > 0));
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER punctual_checkpoints_attach AFTER INSERT OR UPDATE OF is_progress ON punctual_checkpoints
    INITIALLY DEFERRED FOR EACH ROW WHEN (new.is_progress IS NOT NULL) EXECUTE FUNCTION punctual_attach_checkpoint();
