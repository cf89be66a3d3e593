INSERT INTO punctual_paused_groups (job, group_name) VALUES (:job, :name) ON CONFLICT DO NOTHING
