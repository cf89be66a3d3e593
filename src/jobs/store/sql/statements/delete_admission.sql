DELETE FROM punctual_admissions WHERE job = :job
