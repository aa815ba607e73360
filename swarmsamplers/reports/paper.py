"""The look of figures for a paper, and their files."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from swarmsamplers._files import atomic_path, write_text
from swarmsamplers._printable import printable

WIDTH = 7.2  # inches, across both columns of a page
_CJK_FONTS = "Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS", "WenQuanYi Zen Hei"


@contextmanager
def style() -> Iterator[None]:
    """Draw and save with these settings, under which users' names are plain text in any script."""
    installed = set(font_manager.get_font_names())
    with rc_context(
        {
            "pdf.fonttype": 42,  # publishers refuse Matplotlib's default Type 3 fonts
            "text.parse_math": False,
            # Both come with Matplotlib. The first matches Times, and is several times quicker to embed.
            "font.family": [
                "STIXGeneral",
                "DejaVu Sans",
                *(name for name in _CJK_FONTS if name in installed),
            ],
        }
    ):
        yield


def save(figure: Figure, folder: str | os.PathLike[str], name: str) -> None:
    """Write ``figure`` as PDF and SVG."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # one warning for each character
        if engine := figure.get_layout_engine():  # left in place, it would have each file drawn twice
            engine.execute(figure)
            figure.set_layout_engine(None)
        with atomic_path(Path(folder, f"{name}.pdf")) as path:
            figure.savefig(path, format="pdf")
        figure.savefig(svg := io.StringIO(), format="svg")
        write_text(Path(folder, f"{name}.svg"), printable(svg.getvalue()))  # its comments hold each text


class _PlainLabels(LogFormatter):
    """Labels the usual ticks of a log axis, but as 20 and not as 2×10¹."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:.5g}"


def tidy(axes: Axes) -> None:
    """Give axes a light grid, an open frame and plain labels."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8", linewidth=0.6)
    axes.set_axisbelow(True)
    for axis in axes.xaxis, axes.yaxis:
        if axis.get_scale() == "log":
            axis.set_major_formatter(_PlainLabels())
            axis.set_minor_formatter(_PlainLabels(minor_thresholds=(1.5, 0.6)))
