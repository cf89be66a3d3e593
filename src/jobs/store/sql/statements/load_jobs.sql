SELECT position, punctual_jobs.* FROM :input JOIN punctual_jobs ON name = input.job
