"""`python run.py ARGS` is the same program as `plantsynth ARGS`."""

from plantsynth.cli import main

if __name__ == "__main__":
    main()
