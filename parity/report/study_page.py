"""A Study as one self-contained HTML page."""

import base64
import io
import warnings

import matplotlib
from matplotlib.figure import Figure

from parity.report.page import render_page
from parity.report.study import Plot, Study
from parity.report.text import one_line

_STYLE = {
    "text.parse_math": False,  # a column's name is never a formula
    "svg.fonttype": "none",
    "svg.hashsalt": "parity",  # the same study gives the same bytes
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def render(study: Study) -> str:
    return render_page("study.html", study=study, picture=_picture)


def _picture(plot: Plot) -> str:
    """The plot as a data address. In an <img>, an SVG can neither run nor load anything."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        figure = Figure(figsize=(5.6, 3.3))
        figure.subplots_adjust(left=0.11, right=0.67, bottom=0.14, top=0.96)
        axes = figure.add_subplot(xscale="log", xlabel=one_line(plot.x_label, 60))
        axes.set_ylabel(one_line(plot.y_label, 50))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        lines = []
        for ours, theirs in plot.series.values():
            lines += axes.plot(plot.x, ours, linewidth=1.4)
            axes.plot(plot.x, theirs, "o", markersize=2.6, color=lines[-1].get_color())
        labels = [one_line(name, 22) for name in plot.series]
        axes.legend(
            lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8
        )
        content = io.BytesIO()
        figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
