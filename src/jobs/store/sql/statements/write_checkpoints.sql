-- The lock keeps another process from ending the lease, and reading an older state, until this
-- commits.
INSERT INTO punctual_checkpoints (id, lease_token, serial, kind, job, key, state)
SELECT id, token, serial, kind, job, key, state FROM :input
WHERE CASE input.kind
    WHEN 'one-shot' THEN (SELECT true FROM punctual_one_shots
        WHERE job = input.job AND key = input.key AND coalesce(lease_token, 0) = input.token :share_or_skip)
    WHEN 'trigger' THEN (SELECT true FROM punctual_triggers
        WHERE job = input.job AND key = input.key AND coalesce(lease_token, 0) = input.token :share_or_skip)
    ELSE (SELECT true FROM punctual_jobs WHERE name = input.job AND lease_token = input.token :share_or_skip)
END
    -- The body's own transaction may have the state locked, and waiting for it would hold up the whole batch.
    AND coalesce(
        (SELECT true FROM punctual_checkpoints WHERE id = input.id :lock_or_skip),
        NOT EXISTS (SELECT 1 FROM punctual_checkpoints WHERE id = input.id)
    )
-- A save that arrives after a later one of the same run changes nothing, and still counts as saved.
ON CONFLICT (id) DO UPDATE SET lease_token = excluded.lease_token,
    serial = CASE WHEN :is_superseded THEN punctual_checkpoints.serial ELSE excluded.serial END,
    state = CASE WHEN :is_superseded THEN punctual_checkpoints.state ELSE excluded.state END
RETURNING id
