"""Draws the figure in data.json, which `seedbed plot` wrote. Edit it as you like, and run it again.

The data has a `kind`, the labels of the axes and of the `methods`, the `output` file, its `width`
in inches or null, and `panels`. A panel of intervals has `marks`, and any other has `lines` of
marks. A mark is [place, value, low, high]. Its place is a step, a threshold, or a method's index.
"""

import io
import json
import math
import sys
from pathlib import Path
from typing import Any

try:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import FuncFormatter, MaxNLocator
except ModuleNotFoundError:
    sys.exit(
        f"{sys.executable} has no matplotlib; install it (pip install matplotlib), "
        "or name another Python with --python"
    )

# Okabe and Ito's colours, which the colour-blind can tell apart. Dashes differ too, for grey print.
COLORS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000"]
DASHES = ["-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2))]

# In inches: a column of a two-column paper, and its whole text.
COLUMN_WIDTH = 3.3
TEXT_WIDTH = 6.75
# What a page leaves for the panels, beside the legend and a caption.
PANELS_HEIGHT = 7.8
USUAL_PANEL_WIDTH = 1.3
LEAST_PANEL_WIDTH = 0.95
LEAST_PANEL_HEIGHT = 0.75
CHARACTER_WIDTH = 0.062

STYLE = {
    "font.size": 8,
    "axes.titlesize": 7.5,
    "axes.titlepad": 3,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "text.usetex": False,
    "pdf.fonttype": 42,  # Conferences refuse Type 3 fonts.
    "svg.hashsalt": "seedbed",
}


def plain(text: str) -> str:
    """matplotlib takes $...$ for mathematics."""
    return text.replace("$", r"\$")


def wrapped(text: str, inches: float) -> str:
    """Breaks a long name after one of its separators."""
    most = max(int(inches / CHARACTER_WIDTH), 8)
    if len(text) <= most:
        return plain(text)
    end = max(text.rfind(separator, 0, most) for separator in " -_/,:") + 1 or most
    return plain(text[:end]) + "\n" + wrapped(text[end:], inches)


def compact(value: float, _position: int) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


def style_of(method: int) -> dict[str, Any]:
    return {
        "color": COLORS[method % len(COLORS)],
        "linestyle": DASHES[method % len(DASHES)],
        "linewidth": 1.1,
    }


def columns_of(marks: list[list[Any]]) -> list[list[float]]:
    return [[math.nan if mark[i] is None else mark[i] for mark in marks] for i in range(4)]


def draw_lines(axes: Any, panel: dict[str, Any], kind: str, width: float) -> None:
    for line in panel["lines"]:
        places, values, lows, highs = columns_of(line["marks"])
        style = style_of(line["method"])
        axes.fill_between(places, lows, highs, color=style["color"], alpha=0.13, linewidth=0)
        axes.plot(places, values, marker="o" if len(places) == 1 else "", markersize=3, **style)
    # The seeds set the scale: with few of them an interval can be far wider than anything they did.
    if panel["range"]:
        low, high = panel["range"]
        axes.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
    axes.margins(x=0)
    axes.grid()
    axes.yaxis.set_major_locator(
        MaxNLocator(5 if kind == "profile" else 4, steps=[1, 2, 2.5, 5, 10])
    )
    bins = 4 if width >= USUAL_PANEL_WIDTH else 3
    axes.xaxis.set_major_locator(
        MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10], integer=kind == "curves")
    )
    axes.xaxis.set_major_formatter(FuncFormatter(compact))


def draw_intervals(axes: Any, panel: dict[str, Any], methods: list[str], is_first: bool) -> None:
    for method, value, low, high in panel["marks"]:
        color = style_of(method)["color"]
        if low is not None:
            axes.plot([low, high], [method, method], color=color, linewidth=2, alpha=0.6)
        axes.plot([value], [method], "o", color=color, markersize=3.5)
    if "rule" in panel:
        axes.axvline(panel["rule"], color="#777777", linewidth=0.6, linestyle=":")
    axes.set_ylim(len(methods) - 0.5, -0.5)
    axes.set_yticks(range(len(methods)))
    axes.set_yticklabels([plain(name) if is_first else "" for name in methods])
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    axes.margins(x=0.08)
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]))


def lay_out_lines(count: int, width: float) -> tuple[int, float]:
    """The rows, and a panel's height. Panels shrink as far as they can to fit on a page."""
    columns = max(int(width / USUAL_PANEL_WIDTH), 1)
    while True:
        rows = math.ceil(count / columns)
        height = min(0.3 + 0.6 * width / math.ceil(count / rows), 2.6)
        if rows * height <= PANELS_HEIGHT:
            return rows, height
        if width / (columns + 1) < LEAST_PANEL_WIDTH:
            return rows, max(PANELS_HEIGHT / rows, LEAST_PANEL_HEIGHT)
        columns += 1


def draw(data: dict[str, Any]) -> Figure:
    panels, methods = data["panels"], data["methods"]
    intervals = data["kind"] == "intervals"
    width = data["width"] or (COLUMN_WIDTH if len(panels) <= 6 else TEXT_WIDTH)
    longest_name = CHARACTER_WIDTH * max(map(len, methods))
    room = width - (longest_name if intervals else 0)
    if intervals:
        rows = math.ceil(len(panels) / max(int(room / (USUAL_PANEL_WIDTH - 0.2)), 1))
        panel_height = 0.4 + 0.15 * len(methods)
    else:
        rows, panel_height = lay_out_lines(len(panels), width)
    columns = math.ceil(len(panels) / rows)
    panel_width = max(room / columns, 0.8)

    has_legend = not intervals and any(methods)
    fits_one_row = sum(CHARACTER_WIDTH * len(name) + 0.4 for name in methods) <= width
    legend_columns = len(methods) if fits_one_row else max(int(width / (longest_name + 0.5)), 1)
    legend_rows = math.ceil(len(methods) / legend_columns)
    legend_height = 0.06 + 0.16 * legend_rows if has_legend else 0
    height = rows * panel_height + 0.25 + legend_height

    figure = Figure(figsize=(width, height))
    for i, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, i + 1)
        axes.set_title(wrapped(panel["title"], panel_width - 0.2))
        if intervals:
            draw_intervals(axes, panel, methods, i % columns == 0)
        else:
            draw_lines(axes, panel, data["kind"], panel_width)

    # The labels and the legend each get a margin, and the panels share what is left.
    left, bottom, top = (
        0.17 / width if data["y_label"] else 0,
        0.17 / height,
        legend_height / height,
    )
    figure.tight_layout(pad=0.4, h_pad=0.7, w_pad=0.6, rect=(left, bottom, 1, 1 - top))
    box = figure.subplotpars
    middle_x, middle_y = (box.left + box.right) / 2, (box.bottom + box.top) / 2
    figure.text(middle_x, 0.03 / height, plain(data["x_label"]), ha="center", va="bottom")
    figure.text(0.03 / width, middle_y, plain(data["y_label"]), va="center", rotation=90)
    if has_legend:
        figure.legend(
            [Line2D([], [], **style_of(i)) for i in range(len(methods))],
            [" " + plain(name) for name in methods],  # A leading underscore would hide one.
            loc="upper center",
            ncol=math.ceil(len(methods) / legend_rows),
            frameon=False,
            borderaxespad=0,
            handletextpad=0.2,
            columnspacing=1.2,
            labelspacing=0.3,
        )
    return figure


def save(data: dict[str, Any]) -> None:
    output = Path(data["output"])
    image = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        draw(data).savefig(image, format=output.suffix[1:].lower(), dpi=300)
    output.write_bytes(image.getvalue())
    print(json.dumps({"file": str(output)}))


if __name__ == "__main__":
    # seedbed itself runs this text from no file, and gives it the data on standard input.
    if "__file__" in globals():
        save(json.loads(Path(__file__).with_name("data.json").read_bytes()))
    else:
        save(json.load(sys.stdin.buffer))
