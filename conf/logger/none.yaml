# The run folder's metrics.csv and figures/ alone.
{}
