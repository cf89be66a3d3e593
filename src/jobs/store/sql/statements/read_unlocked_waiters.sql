SELECT :position AS position, member.* FROM :lateral (:waiters_of_group :lock_or_skip) AS member
