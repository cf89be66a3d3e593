SELECT :position AS position, member.* FROM :lateral (:waiters_of_group) AS member
