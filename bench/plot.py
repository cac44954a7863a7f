"""Draws every saved ratio, losses included."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .results import Result

_FASTER, _SLOWER, _INK, _FAINT = "#2b6cb0", "#d9541e", "#1a202c", "#5f6b7c"
_ROW_INCHES = 0.17
_TARGET = {"color": _INK, "marker": "|", "markersize": 8, "linestyle": ""}
_STYLE = {
    "font.size": 8,
    "text.parse_math": False,  # A case's name is only text.
    "svg.fonttype": "none",
    "svg.hashsalt": "skipstone",  # Equal results give an equal file.
}


def _draw_case(axes: Axes, row: int, result: Result) -> None:
    ratio = result.ratio
    axes.barh(row, ratio - 1, left=1, height=0.7, color=_FASTER if ratio >= 1 else _SLOWER)
    if result.target is not None:
        axes.plot(result.target, row, **_TARGET)
    beside = {"transform": axes.get_yaxis_transform(), "va": "center"}
    color = _SLOWER if result.missed or ratio < 1 else _INK
    axes.text(-0.01, row, result.name.replace("`", ""), ha="right", color=_INK, **beside)
    axes.text(1.12, row, result.ratio_text, ha="right", color=color, **beside)
    axes.text(1.14, row, result.peer, color=_FAINT, **beside)


def _draw_scale(axes: Axes, results: list[Result]) -> None:
    values = [1, *(r.ratio for r in results), *(r.target for r in results if r.target)]
    axes.set_xscale("log")
    ticks = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 10000]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set_xlim(min(values) / 1.3, max(values) * 1.3)
    axes.minorticks_off()
    axes.set_yticks([])
    axes.tick_params(length=0, labeltop=True, colors=_FAINT)
    axes.grid(axis="x", color="#e2e8f0")
    axes.set_axisbelow(True)
    axes.axvline(1, color=_INK, linewidth=0.8)
    axes.spines[:].set_visible(False)


def draw(suites: Mapping[str, list[Result]], path: Path) -> None:
    """The format follows from the suffix of `path`. REQUIRES: every suite has a result."""
    results = [result for cases in suites.values() for result in cases]
    with mpl.rc_context(_STYLE):
        height = (len(results) + len(suites)) * _ROW_INCHES
        figure = Figure(figsize=(4.5, height))
        axes = figure.add_axes((0, 0, 1, 1))
        row = 0
        for suite, cases in suites.items():
            place = axes.get_yaxis_transform()
            axes.text(-0.01, row, suite, ha="right", va="center", weight="bold", transform=place)
            for offset, result in enumerate(cases, 1):
                _draw_case(axes, row + offset, result)
            row += 1 + len(cases)
        axes.set_ylim(row - 0.4, -0.6)
        _draw_scale(axes, results)
        axes.legend(
            [Patch(color=_FASTER), Patch(color=_SLOWER), Line2D([], [], **_TARGET)],
            ["Skipstone is faster", "Skipstone is slower", "target"],
            title="The fastest peer's median time over Skipstone's",
            title_fontproperties={"size": 11, "weight": "bold"},
            loc="lower center",
            bbox_to_anchor=(0.5, 1 + 0.2 / height),
            ncols=3,
            frameon=False,
        )
        settings = "\n".join(sorted({result.setting for result in results}))
        figure.text(0.5, -0.3 / height, settings, ha="center", va="top", color=_FAINT)
        undated = {"Date": None} if path.suffix == ".svg" else None
        figure.savefig(path, bbox_inches="tight", pad_inches=0.2, dpi=110, metadata=undated)
