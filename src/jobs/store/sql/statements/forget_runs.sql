DELETE FROM punctual_runs
WHERE instance_id = :instance AND (SELECT expires_at FROM punctual_instances WHERE id = :instance) <= :now
