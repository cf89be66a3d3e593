SELECT group_name AS name FROM punctual_paused_groups
WHERE job = :job AND group_name >= :key AND group_name <= :last_key
ORDER BY group_name LIMIT :most
