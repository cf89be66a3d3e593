SELECT started_at, id FROM punctual_history WHERE job = :job AND :is_of_class
ORDER BY started_at DESC, id DESC LIMIT :most OFFSET :skip
