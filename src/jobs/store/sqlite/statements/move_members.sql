-- It has no `FROM`, with which SQLite would first copy each page that it changes, in case a later row failed.
UPDATE punctual_one_shots AS shot SET :moved_values
WHERE rowid = :address AND :is_as_read AND :holds_admission_lock
