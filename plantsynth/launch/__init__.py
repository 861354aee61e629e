"""From a command line to its jobs: sweeps, searches, studies, and where each one runs."""
