SELECT name, claim_at FROM punctual_jobs WHERE claim_at <= :now + :within
