INSERT INTO punctual_one_shots (job, key, due_at) VALUES ('nothing', md5(random()::text), now())
ON CONFLICT (job, key) DO NOTHING;
