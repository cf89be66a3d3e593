SELECT id, kind, job, key, (
    SELECT checkpoint_id = stored.id FROM punctual_one_shots WHERE job = stored.job AND key = stored.key
) AS is_named_by_one_shot
FROM punctual_checkpoints AS stored WHERE id >= :first ORDER BY id LIMIT :most
