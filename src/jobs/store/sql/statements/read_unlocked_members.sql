SELECT :position AS position, member.* FROM :lateral (:members_of_class :lock_or_skip) AS member
