SELECT :position AS position, member.* FROM :lateral (:members_of_class) AS member
