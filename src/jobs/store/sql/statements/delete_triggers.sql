DELETE FROM punctual_triggers WHERE job = :job AND key IN (SELECT key FROM :input)
