DELETE FROM punctual_declarations WHERE job = :job AND instance_id = :instance
