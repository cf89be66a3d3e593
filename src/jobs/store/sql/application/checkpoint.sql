-- A row with `is_progress` fires the triggers that check the lease and attach the checkpoint. This
-- overwrites even a state with a higher serial, since the state must match the application's writes.
INSERT INTO :schema.punctual_checkpoints (id, lease_token, serial, kind, job, key, state, is_progress, attachment, lease)
SELECT id, token, serial, kind, job, key, state, is_progress, attachment, lease FROM :input WHERE true
ON CONFLICT (id) DO UPDATE SET lease_token = excluded.lease_token, state = excluded.state,
    serial = CASE WHEN :is_superseded THEN punctual_checkpoints.serial ELSE excluded.serial END,
    is_progress = excluded.is_progress, attachment = excluded.attachment
