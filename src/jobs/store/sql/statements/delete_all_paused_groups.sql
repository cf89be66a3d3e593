DELETE FROM punctual_paused_groups WHERE job = :job
