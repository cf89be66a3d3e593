-- Unlike a heartbeat it locks no row that exists, so that jobs can be added from many threads.
INSERT INTO punctual_instances (id, name, started_at, last_seen_at, expires_at)
VALUES (:instance, :name, :now - :age, :now, :now + :lease)
ON CONFLICT DO NOTHING
