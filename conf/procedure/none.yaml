# For commands that train nothing.
