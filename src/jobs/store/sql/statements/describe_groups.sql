-- Each `ORDER BY` names the index to walk.
SELECT position,
    (SELECT true FROM punctual_paused_groups WHERE job = input.job AND group_name = input.name) AS is_paused,
    (SELECT CAST(sum((
        SELECT count(*) FROM (
            SELECT 1 FROM punctual_one_shots
            WHERE job = input.job AND :member_class = class AND group_name = input.name
                AND (lease_token IS NULL OR lease_until <= :now OR replaced)
            ORDER BY group_ready_at, group_place LIMIT :most
        ) AS waiting
    )) AS bigint) FROM (SELECT -2 AS class UNION ALL SELECT -1 UNION ALL SELECT 0 UNION ALL SELECT 1) AS classes
    ) AS waiting,
    (SELECT count(*) FROM (
        SELECT 1 FROM punctual_one_shots
        WHERE job = input.job AND :member_class = -2 AND group_name = input.name
            AND lease_token IS NOT NULL AND lease_until > :now
        ORDER BY group_ready_at, group_place LIMIT :most
    ) AS running) + (
        SELECT count(*) FROM punctual_detached_leases
        WHERE job = input.job AND group_name = input.name AND lease_until > :now AND NOT is_job_removed
    ) AS running,
    (SELECT count(*) FROM (
        SELECT 1 FROM punctual_one_shots WHERE job = input.job AND :member_class = 2 AND group_name = input.name
        ORDER BY group_ready_at, group_place LIMIT :most
    ) AS failed) AS failed,
    CASE WHEN coalesce(:loosest_group_limit, (SELECT group_limit FROM punctual_admissions WHERE job = input.job)) = 0
    THEN coalesce(
        (SELECT key FROM punctual_one_shots WHERE job = input.job AND :member_class = 2 AND group_name = input.name
         ORDER BY group_ready_at, group_place LIMIT 1),
        (SELECT key FROM punctual_one_shots WHERE job = input.job AND :member_class = -2 AND group_name = input.name
            AND lease_token IS NULL AND attempts > 0
         ORDER BY group_ready_at, group_place LIMIT 1)
    ) END AS held_by
FROM :input
