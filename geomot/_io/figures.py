"""Matplotlib figures to files."""

from pathlib import Path
from typing import Any

import matplotlib

from geomot._base.files import replacing

DPI = 150
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def write_figure(path: Path, figure: Any, *, crop: bool) -> None:
    """Write PNG, SVG or PDF, with the same bytes on every run. `crop` trims the margins."""
    kind = path.suffix[1:].lower()
    # Without a salt, the ids in an SVG are random.
    with replacing(path) as scratch, matplotlib.rc_context({"svg.hashsalt": "geomot"}):
        figure.savefig(
            scratch,
            format=kind,
            dpi=DPI,
            bbox_inches="tight" if crop else None,
            metadata=UNDATED.get(kind),
        )
