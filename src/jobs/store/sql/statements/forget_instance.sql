DELETE FROM punctual_instances
WHERE id = :instance AND expires_at <= :now
    AND NOT EXISTS (SELECT 1 FROM punctual_declarations WHERE instance_id = :instance)
