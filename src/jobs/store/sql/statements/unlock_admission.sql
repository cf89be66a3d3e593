UPDATE punctual_admissions SET token = NULL WHERE job = :job AND token = :token
