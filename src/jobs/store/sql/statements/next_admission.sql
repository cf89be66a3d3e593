SELECT :next_admission_at AS admission_at, :loosest_group_limit AS group_limit FROM :input
