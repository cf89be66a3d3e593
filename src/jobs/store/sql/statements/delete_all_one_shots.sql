DELETE FROM punctual_one_shots WHERE job = :job
