"""What a job is doing: bars, a live page and a report, all of them views of one snapshot of the masters' state."""
