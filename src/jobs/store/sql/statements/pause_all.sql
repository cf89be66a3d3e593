INSERT INTO punctual_pause (id, paused, paused_at) VALUES (1, true, :now)
ON CONFLICT (id) DO UPDATE SET paused = true, paused_at = excluded.paused_at WHERE NOT punctual_pause.paused
