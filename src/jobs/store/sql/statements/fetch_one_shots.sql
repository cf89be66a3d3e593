SELECT position, shot.*, (SELECT state FROM punctual_checkpoints WHERE id = shot.checkpoint_id) AS checkpoint
FROM :input JOIN punctual_one_shots AS shot ON shot.:row_id = (
    SELECT :row_id FROM punctual_one_shots WHERE job = input.job AND key = input.key
)
