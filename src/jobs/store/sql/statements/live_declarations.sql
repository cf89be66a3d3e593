SELECT punctual_declarations.*, started_at
FROM punctual_declarations JOIN punctual_instances ON id = instance_id
WHERE job = :job AND expires_at > :now
