INSERT INTO punctual_instances (id, name, started_at, last_seen_at, expires_at)
VALUES (:instance, :name, :now - :age, :now, :now + :lease)
ON CONFLICT (id) DO UPDATE SET
    last_seen_at = excluded.last_seen_at, expires_at = excluded.expires_at,
    -- The start stays, so that two processes never swap places, unless the clock has gone back.
    started_at = CASE WHEN punctual_instances.started_at > :now
        THEN excluded.started_at ELSE punctual_instances.started_at END
