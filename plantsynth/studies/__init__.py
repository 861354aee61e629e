"""Studies: a paper, a verdict or the demo, as stages of jobs."""
