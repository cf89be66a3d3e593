SELECT position, member.* FROM :input, :lateral (:members_of_class :lock_or_skip) AS member
