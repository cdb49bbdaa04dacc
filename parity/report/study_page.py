"""A Study as one self-contained HTML page."""

from typing import Any

from parity.report.page import render_page, rounded
from parity.report.study import Plot, Study


def render(study: Study) -> str:
    """The plots travel as JSON, in the order of the page's figures."""
    plots = [_data(plot) for part in study.sections for plot in (*part.plots, *part.more)]
    return render_page("study.html", ["study"], plots, study=study)


def _data(plot: Plot) -> dict[str, Any]:
    return {
        "xLabel": plot.x_label,
        "yLabel": plot.y_label,
        "falling": plot.falling,
        "log": plot.log,
        "cursor": plot.marker and {"x": float(plot.marker[0]), "label": plot.marker[1]},
        "series": [
            {
                "label": curve.label,
                "colour": curve.colour,
                "x": rounded(plot.x, 6),
                "marks": rounded(curve.ours, 6),
                "glmnet": rounded(curve.glmnet, 6),
            }
            for curve in plot.curves
        ],
    }
