SELECT job FROM punctual_declarations WHERE instance_id = :instance ORDER BY job
