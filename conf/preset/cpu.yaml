name: cpu # a useful result on two cores in minutes
