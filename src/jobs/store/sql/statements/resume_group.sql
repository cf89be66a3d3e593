DELETE FROM punctual_paused_groups WHERE job = :job AND group_name = :name
