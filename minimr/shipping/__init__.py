"""How users' code and its variables get to workers, and how a rerun tells that they are unchanged."""

from minimr.shipping.digest import fingerprint
from minimr.shipping.parcel import Parcel, pack, unpack

__all__ = ["Parcel", "fingerprint", "pack", "unpack"]
