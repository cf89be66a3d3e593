-- The fields that only a body reads, in an encoding of the library's own.
ALTER TABLE punctual_one_shots ADD COLUMN extras BLOB;
-- When its payload first failed to decode, while it is being tried again for that.
ALTER TABLE punctual_one_shots ADD COLUMN undecoded_since INTEGER;
-- Its row in `punctual_checkpoints`.
ALTER TABLE punctual_one_shots ADD COLUMN checkpoint_id INTEGER;
-- These three are set once it has succeeded, if it is kept.
ALTER TABLE punctual_one_shots ADD COLUMN kept_until INTEGER;
ALTER TABLE punctual_one_shots ADD COLUMN kept_attempts INTEGER;
ALTER TABLE punctual_one_shots ADD COLUMN output BLOB;
-- What the library's own insert did about an existing key. Any other insert leaves it null.
ALTER TABLE punctual_one_shots ADD COLUMN if_absent INTEGER;

-- The documented `INSERT` and release 0.2.0 know nothing of these columns, so a replacement that they
-- make would inherit them. The library's own replacement always gives `extras` another value.
CREATE TRIGGER punctual_one_shots_clear_extras AFTER UPDATE OF payload ON punctual_one_shots
WHEN new.extras = old.extras OR old.undecoded_since IS NOT NULL
    OR old.checkpoint_id IS NOT NULL OR old.kept_until IS NOT NULL
BEGIN
    UPDATE punctual_one_shots SET extras = nullif(new.extras, old.extras), undecoded_since = NULL,
        checkpoint_id = NULL, kept_until = NULL, kept_attempts = NULL, output = NULL
    WHERE rowid = new.rowid;
END;

-- The documented `INSERT` for `if_absent` would yield to a kept success whose time is up, for as long
-- as no process prunes it.
CREATE TRIGGER punctual_one_shots_delete_expired BEFORE INSERT ON punctual_one_shots WHEN new.if_absent IS NULL
BEGIN
    DELETE FROM punctual_one_shots
    WHERE job = new.job AND key = new.key AND kept_until <= (julianday('now') - 2440587.5) * 86400000000;
END;
