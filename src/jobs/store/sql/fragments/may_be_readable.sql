-- The schedule of the trigger `due` is not among those that this process has failed to read.
(:unreadable = '' OR replace(:unreadable, :separator || due.schedule || :separator, '') = :unreadable)
