SELECT position, member.* FROM :input, :lateral (:waiters_of_group) AS member
