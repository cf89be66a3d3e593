INSERT INTO punctual_wakes (job, after_job, group_name)
SELECT :job, '', :name WHERE (
    SELECT true FROM punctual_one_shots WHERE job = :job AND group_name = :name ORDER BY group_place LIMIT 1
)
ON CONFLICT DO NOTHING
