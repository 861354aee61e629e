name: csv # the run folder alone
