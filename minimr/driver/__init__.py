"""Runs a job: it connects masters to a backend and a work folder, and does the I/O that they decide on."""
