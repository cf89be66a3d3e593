DELETE FROM punctual_grants WHERE job = :job
