DELETE FROM punctual_wakes WHERE job = :job
