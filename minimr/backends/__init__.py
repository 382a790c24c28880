"""Where attempts run: in the calling process, in worker processes, or on a cluster."""
