SELECT position, stored.*
FROM :input JOIN punctual_triggers AS stored ON stored.:row_id = (
    SELECT :row_id FROM punctual_triggers WHERE job = input.job AND key = input.key
)
