-- Whether the group `:name` of the job `:after_job` has anything waiting, retrying or running.
((
    SELECT true FROM (SELECT -2 AS class UNION ALL SELECT 0 UNION ALL SELECT -1 UNION ALL SELECT 1) AS classes
    WHERE (
        SELECT true FROM punctual_one_shots
        WHERE job = :after_job AND :member_class = classes.class AND group_name = :name
        ORDER BY group_ready_at, group_place LIMIT 1
    ) LIMIT 1
) IS NOT NULL OR (
    SELECT true FROM punctual_detached_leases
    WHERE job = :after_job AND group_name = :name AND lease_until > :now LIMIT 1
) IS NOT NULL)
