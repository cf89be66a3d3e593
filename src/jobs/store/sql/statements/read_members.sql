SELECT position, member.* FROM :input, :lateral (:members_of_class) AS member
