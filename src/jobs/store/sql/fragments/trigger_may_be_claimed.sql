job = :job AND claim_at <= :now AND lease_token IS NULL AND :may_be_readable
    AND (SELECT true FROM punctual_detached_leases
         WHERE job = :job AND kind = 'trigger' AND key = due.key LIMIT 1) IS NULL
    AND NOT EXISTS (SELECT 1 FROM punctual_jobs WHERE name = :job AND paused) AND NOT :all_paused
