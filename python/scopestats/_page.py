"""A page of scopestats, in a file or in a notebook."""

from __future__ import annotations

import html
import os
from dataclasses import dataclass, field
from pathlib import Path

from ._errors import SystemCallError

# A notebook keeps each output in its file, and sends it whole each time that it is saved.
LARGEST_SHOWN = 8 << 20


@dataclass(frozen=True)
class Page:
    """One HTML file that needs no network."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        try:
            Path(path).write_text(self.html, encoding="utf-8")
        except OSError as error:
            raise SystemCallError(f"cannot write the page: {error}") from error

    def _repr_html_(self) -> str:
        return self._shown_or("", "Write it to a file with .save(path).")

    def _shown_or(self, tables: str, advice: str) -> str:
        """The page in a frame, or `tables` and `advice` if it is too large for a notebook."""
        if len(self.html) > LARGEST_SHOWN:
            size = f"{len(self.html) / (1 << 20):.1f} MiB"
            return (
                f"<p>The page takes {size}, which is too much to keep in a notebook."
                f" {html.escape(advice)}</p><pre>{html.escape(tables)}</pre>"
            )
        # Without allow-same-origin, the page can reach neither the notebook nor its kernel.
        return (
            '<iframe title="scopestats" sandbox="allow-scripts allow-downloads" allow="fullscreen"'
            ' style="width: 100%; height: 720px; border: 0; resize: vertical"'
            f' srcdoc="{html.escape(self.html)}"></iframe>'
        )
