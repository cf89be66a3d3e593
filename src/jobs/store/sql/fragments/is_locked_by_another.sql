-- A lock that was taken later than now was dated before the clock went back.
punctual_admissions.token IS NOT NULL AND punctual_admissions.instance_id <> :instance
    AND punctual_admissions.locked_at <= :clock AND punctual_admissions.locked_until > :clock
