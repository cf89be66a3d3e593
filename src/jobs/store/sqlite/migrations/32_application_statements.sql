-- The application's own statement for enqueueing marks a one-shot of a recurring job in this way.
CREATE TRIGGER punctual_one_shots_refuse_recurring BEFORE INSERT ON punctual_one_shots WHEN new.attempts = -1
BEGIN
    SELECT RAISE(ABORT, 'the job recurs, so it takes no one-shots; use run_now');
END;

-- Only the application's own statement for a checkpoint sets these, for the trigger below to read.
ALTER TABLE punctual_checkpoints ADD COLUMN is_progress INTEGER;
ALTER TABLE punctual_checkpoints ADD COLUMN attachment BLOB;
ALTER TABLE punctual_checkpoints ADD COLUMN lease INTEGER;

-- Refuses a checkpoint whose run has lost its lease, and otherwise makes the work's row name it. A run
-- whose job or trigger was removed is left to end, though it has no such row.
CREATE TRIGGER punctual_checkpoints_attach BEFORE INSERT ON punctual_checkpoints WHEN new.is_progress IS NOT NULL
BEGIN
    SELECT RAISE(ABORT, 'the checkpoint was not saved: the run has been cancelled or has lost its lease')
    WHERE new.lease_token IS NOT CASE new.kind
        WHEN 'one-shot' THEN (SELECT lease_token FROM punctual_one_shots WHERE job = new.job AND key = new.key)
        WHEN 'trigger' THEN (SELECT lease_token FROM punctual_triggers WHERE job = new.job AND key = new.key)
        ELSE (SELECT lease_token FROM punctual_jobs WHERE name = new.job)
    END AND NOT EXISTS (
        SELECT 1 FROM punctual_detached_leases
        WHERE job = new.job AND kind = new.kind AND key = new.key AND lease_token = new.lease_token AND NOT is_cancelled
    );

    UPDATE punctual_one_shots SET checkpoint_id = new.id, lost = CASE WHEN new.is_progress THEN 0 ELSE lost END
    WHERE new.kind = 'one-shot' AND job = new.job AND key = new.key AND coalesce(lease_token, 0) = new.lease_token
        AND NOT replaced AND (checkpoint_id IS NOT new.id OR (new.is_progress AND lost > 0));
    -- A new revision stops a process that has read the row from saving it without the attachment.
    -- Revisions are odd, hence the 2.
    UPDATE punctual_triggers SET revision = revision + 2,
        extras = CAST(coalesce(extras, x'') || new.attachment AS BLOB),
        current_lost = CASE WHEN new.is_progress THEN 0 ELSE current_lost END
    WHERE new.kind = 'trigger' AND job = new.job AND key = new.key AND lease_token = new.lease_token
        AND (instr(coalesce(extras, x''), substr(new.attachment, 7, 8)) = 0 OR (new.is_progress AND current_lost > 0));
    UPDATE punctual_jobs SET revision = revision + 2,
        extras = CAST(coalesce(extras, x'') || new.attachment AS BLOB),
        current_lost = CASE WHEN new.is_progress THEN 0 ELSE current_lost END
    WHERE new.kind = 'occurrence' AND name = new.job AND lease_token = new.lease_token
        AND (instr(coalesce(extras, x''), substr(new.attachment, 7, 8)) = 0 OR (new.is_progress AND current_lost > 0));
END;
