name: tiny # seconds, for tests; downloads nothing
