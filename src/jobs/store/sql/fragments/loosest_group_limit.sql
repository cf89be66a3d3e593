(SELECT max(group_limit) FROM punctual_declarations
 WHERE job = input.job AND (SELECT expires_at FROM punctual_instances WHERE id = instance_id) > :now)
