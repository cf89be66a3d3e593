SELECT position, stored.*
FROM :input JOIN punctual_triggers AS stored ON stored.job = input.job AND stored.key = input.key
