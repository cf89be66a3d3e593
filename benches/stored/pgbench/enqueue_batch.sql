INSERT INTO punctual_one_shots (job, key, due_at)
SELECT 'nothing', md5(random()::text), clock_timestamp() FROM generate_series(1, :rows::integer)
ON CONFLICT (job, key) DO NOTHING;
