"""What a run keeps on disk: its locked folder, its journal, and at last its output."""

from minimr.workdir.checks import check_output
from minimr.workdir.folder import WorkDir
from minimr.workdir.journal import Journal
from minimr.workdir.pieces import DamagedPiece, Piece, intact, stream, verify
from minimr.workdir.publishing import publish

__all__ = ["DamagedPiece", "Journal", "Piece", "WorkDir", "check_output", "intact", "publish", "stream", "verify"]
