"""Runs a job: it connects masters to a backend and a work folder, and does the I/O that they decide on."""

from minimr.driver.inputs import Step
from minimr.driver.run import run_job

__all__ = ["Step", "run_job"]
