SELECT position, member.* FROM :input, :lateral (:waiters_of_group :lock_or_skip) AS member
