DELETE FROM punctual_wakes
WHERE job = :job AND id :among (:rows_of (SELECT id FROM :input)) AND :holds_admission_lock
