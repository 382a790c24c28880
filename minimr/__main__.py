"""`python -m minimr`."""

from minimr.cli import main

main(prog_name="minimr")
