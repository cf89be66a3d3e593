-- SQLite uses an id again once its row has gone, so every scan starts at the beginning.
UPDATE punctual_wakes SET is_taken = true
WHERE id IN (SELECT id FROM punctual_wakes WHERE job = :job ORDER BY id LIMIT :most) AND :holds_admission_lock
RETURNING id, 0 AS scan_start, after_job, group_name
