(:since IS NULL OR due_at >= :since) AND (:until IS NULL OR due_at < :until)
    AND (:group IS NULL OR group_name = :group)
