SELECT name, paused, paused_at, resumed_at FROM :input JOIN punctual_jobs AS stored ON stored.:row_id = (
    SELECT :row_id FROM punctual_jobs WHERE name = input.job
)
