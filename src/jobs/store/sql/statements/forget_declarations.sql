DELETE FROM punctual_declarations
WHERE instance_id = :instance
    AND job IN (SELECT job FROM punctual_declarations WHERE instance_id = :instance ORDER BY job LIMIT :most)
    AND (SELECT expires_at FROM punctual_instances WHERE id = :instance) <= :now
