"""A self-contained HTML report: tables, curves and the worst frames."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Template
from matplotlib.figure import Figure
from PIL import Image

from ..visualization.table import Table
from .tables import format_headline
from .worst_frames import CaptionedImage


def render_report(
    summary: dict[str, Any], tables: Sequence[Table], worst_frames: Sequence[Sequence[CaptionedImage]]
) -> str:
    """Return the page. ``worst_frames`` has the images of each method, in the summary's order."""
    curves_file = io.BytesIO()
    plot_curves(summary).savefig(curves_file, format="png", dpi=110, metadata={"Software": None})
    images_by_method = {
        name: [(caption, _encode_jpeg_url(image)) for caption, image in images]
        for name, images in zip(summary["methods"], worst_frames)
    }
    template = Template(files(__package__).joinpath("report.html").read_text("utf-8"), autoescape=True)
    return template.render(
        summary=summary,
        headline=format_headline(summary),
        tables=tables,
        curves_url=_encode_data_url(curves_file, "png"),
        images_by_method=images_by_method,
    )


def plot_curves(summary: dict[str, Any]) -> Figure:
    """Plot PCP against r, and the fraction of joints against their error."""
    figure = Figure((11, 4.4), constrained_layout=True)
    panels = [
        ("pcp_curve", summary["pcp_ratios"], "r, as a fraction of the part's length", "Correct parts (PCP)"),
        ("distance_curve", [100 * m for m in summary["distances_m"]], "distance in 3D, cm", "Joints within it"),
    ]
    for axes, (key, x_values, x_label, title) in zip(figure.subplots(1, 2), panels):
        lines = []
        for metrics in summary["methods"].values():
            lines += axes.plot(x_values, metrics["offset_free"][key])
            axes.plot(x_values, metrics["raw"][key], ":", color=lines[-1].get_color(), linewidth=1)
        axes.set(xlabel=x_label, title=f"{title}; dotted is raw", xlim=(0, x_values[-1]), ylim=(0, 1))
        axes.grid(alpha=0.3)
    # "$" would start mathtext, and older versions of Matplotlib hide a label that begins with an underscore.
    axes.legend(lines, [" " + name.replace("$", r"\$") for name in summary["methods"]], fontsize="small")
    return figure


def _encode_jpeg_url(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88)
    return _encode_data_url(file, "jpeg")


def _encode_data_url(file: io.BytesIO, image_format: str) -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(file.getvalue()).decode()}"
