"""Pairs as the bytes of an output. Importing this loads neither NumPy nor Arrow."""

from minimr.formats.output.plain import Unwritable
from minimr.formats.output.target import Encoding, Target, parse_target
from minimr.formats.output.writer import PieceWriter, Written

__all__ = ["Encoding", "PieceWriter", "Target", "Unwritable", "Written", "parse_target"]
