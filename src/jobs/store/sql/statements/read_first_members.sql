SELECT :position AS position, member.* FROM :lateral (
    SELECT :member_columns FROM punctual_one_shots WHERE job = :job AND group_name = :name
    ORDER BY group_place, key LIMIT 1
) AS member
