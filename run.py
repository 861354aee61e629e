"""`python run.py ARGS` is the same program as `plantsynth ARGS`.

Hydra's tab completion serves only scripts that contain the words @hydra.main.
"""

from plantsynth.cli import main

if __name__ == "__main__":
    main()
