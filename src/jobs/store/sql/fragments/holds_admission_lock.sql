EXISTS (SELECT 1 FROM punctual_admissions WHERE job = :job AND token = :token)
