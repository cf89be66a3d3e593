-- The index keeps the successes apart from the rest. `failures` is 1 or 0 to narrow the rest.
succeeded = :succeeded AND (:failures IS NULL OR :failures = CASE WHEN :is_failure THEN 1 ELSE 0 END)
