SELECT id, id AS scan_start, after_job, group_name FROM punctual_wakes
WHERE job = :job AND id >= :first_wake AND :holds_admission_lock
ORDER BY id LIMIT :most
