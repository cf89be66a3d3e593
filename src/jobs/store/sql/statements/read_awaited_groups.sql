SELECT position FROM :input WHERE :group_has_work
