SELECT started_at, id FROM punctual_history WHERE job = :job AND succeeded = :succeeded
ORDER BY started_at DESC, id DESC LIMIT :most OFFSET :skip
