"""Each paper as stages of jobs."""
