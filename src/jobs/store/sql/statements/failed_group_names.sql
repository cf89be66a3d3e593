-- One index probe for each name, however many dead letters it has.
SELECT name FROM (
    WITH RECURSIVE names (name, number) AS (
        SELECT (
            SELECT group_name FROM punctual_one_shots WHERE job = :job AND :member_class = 2 AND group_name >= :key
            ORDER BY group_name, group_ready_at LIMIT 1
        ), 1
        UNION ALL
        SELECT (
            SELECT group_name FROM punctual_one_shots WHERE job = :job AND :member_class = 2 AND group_name > name
            ORDER BY group_name, group_ready_at LIMIT 1
        ), number + 1 FROM names WHERE name <= :last_key AND number < :most
    )
    SELECT name FROM names
) AS found WHERE name <= :last_key
