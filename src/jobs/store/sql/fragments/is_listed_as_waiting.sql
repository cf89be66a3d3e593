job = :job AND priority = :priority AND lease_token IS NULL AND failed_at IS NULL
    AND :is_due_in_period AND (:state IS NULL OR attempts <= 0)
