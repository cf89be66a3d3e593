job = :job AND priority = :priority AND lease_token IS NULL AND failed_at IS NULL
    AND :passes_filter AND (:state IS NULL OR attempts <= 0)
