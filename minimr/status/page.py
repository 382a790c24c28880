"""The status page as one file that needs nothing else."""

import base64
import hashlib
import json
from pathlib import Path

from minimr.status.snapshot import Snapshot

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = "dom.js", "charts.js", "page.js"


def as_json(snapshot: Snapshot | None) -> str:
    return json.dumps(snapshot and snapshot.as_dict(), separators=(",", ":"), allow_nan=False)


def as_html(snapshot: Snapshot | None) -> str:
    """With no snapshot, the page asks its server for them."""
    script = "\n".join(map(_asset, _SCRIPTS))
    parts = {
        "style": _asset("page.css"),
        "script": script,
        "digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "snapshot": as_json(snapshot).replace("<", "\\u003c"),  # so that no text can end its element
    }
    return _asset("page.html").format_map(parts)


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text("utf-8")
