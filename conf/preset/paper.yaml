name: paper # the papers' sizes and schedules
