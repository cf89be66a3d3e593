CREATE INDEX punctual_one_shots_by_group ON punctual_one_shots (job, group_name, group_place, key)
    WHERE group_name IS NOT NULL;
