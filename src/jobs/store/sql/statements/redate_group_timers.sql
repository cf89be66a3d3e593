-- If the clock has gone back since the last round, the times at which to check again are too late.
UPDATE punctual_group_timers SET wake_at = :now
WHERE (SELECT locked_at > :clock FROM punctual_admissions WHERE job = :job)
    AND job = :job AND wake_at > :now AND NOT has_work
