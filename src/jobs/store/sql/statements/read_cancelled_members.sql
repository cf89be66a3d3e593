SELECT group_name FROM punctual_detached_leases WHERE job = :job AND group_name IS NOT NULL
