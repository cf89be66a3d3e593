SELECT position, (SELECT state FROM punctual_checkpoints WHERE id = input.id) AS state FROM :input
