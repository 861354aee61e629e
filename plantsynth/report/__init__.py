"""Tables, figures and a verdict from a folder of runs."""
