"""The comparison's figures, drawn at the width of a paper's page."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import gmean

from swarmsamplers.reports.paper import WIDTH, tidy
from swarmsamplers.tables.cells import Floats

# Okabe and Ito's colours, which stay distinct for colour-blind readers
_SWARMS = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"
_RIVALS = "#999999", "#8C6D31", "#56B4E9"


def colours(roles: Mapping[str, str]) -> dict[str, str]:
    """Give each method one colour for all figures. An algorithm's variants share theirs."""
    palettes = {"baseline": cycle(["#333333"]), "default": cycle(["#5B3FA8"]), "rival": cycle(_RIVALS)}
    palettes["reference"] = cycle(["#6B8E23", "#A0522D"])
    palettes["swarm"] = cycle(_SWARMS[: len({n.split()[0] for n, role in roles.items() if role == "swarm"})])
    return {name: next(palettes[role]) for name, role in roles.items()}


def convergence(
    curves: Mapping[str, list[Floats]], baseline: str, fitness: str, colours: Mapping[str, str]
) -> Figure:
    """Mean best fitness against evaluations, with a band round the middle 80% of the repeats.

    Splits differ more than methods do, so the bands are drawn after dividing out each split's difficulty.
    """
    finals = np.array([[curve[-1, 1] for curve in repeats] for repeats in curves.values() if repeats[0].size])
    difficulty = gmean(finals + np.finfo(float).tiny, axis=0)[:, None]
    figure = Figure((WIDTH, 3.9), layout="constrained")
    axes = figure.subplots()
    styles = {colour: cycle(["-", "-.", ":"]) for colour in colours.values()}
    for name, repeats in curves.items():
        colour = colours[name]
        if name == baseline:
            level = float(np.mean([curve[0, 1] for curve in repeats]))
            axes.axhline(level, color=colour, linestyle="--", linewidth=1.2, label=f"{name} (no search)")
        elif repeats[0].size:
            counts = np.linspace(max(curve[0, 0] for curve in repeats), repeats[0][-1, 0], 200)
            best = np.array(
                [curve[np.searchsorted(curve[:, 0], counts, "right") - 1, 1] for curve in repeats]
            )
            band = np.quantile(best * (difficulty.mean() / difficulty), [0.1, 0.9], axis=0)
            axes.fill_between(counts, *band, color=colour, alpha=0.1, lw=0)
            axes.plot(counts, best.mean(axis=0), next(styles[colour]), color=colour, label=name)
    axes.set(xlabel="Evaluations", ylabel=f"Best {fitness[0].lower()}{fitness[1:]}", yscale="log", xmargin=0)
    tidy(axes)
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return figure


def boxes(errors: pd.DataFrame, loss: str, colours: Mapping[str, str]) -> Figure:
    """A box of test errors for each method, with every repeat as a dot."""
    figure = Figure((WIDTH, 0.8 + 0.34 * errors.shape[1]), layout="constrained")
    axes = figure.subplots()
    jitter = np.linspace(-0.15, 0.15, len(errors))
    for row, (name, values) in enumerate(errors.items()):
        axes.boxplot(
            values,
            positions=[row],
            widths=0.6,
            orientation="horizontal",
            showfliers=False,
            patch_artist=True,
            boxprops={"facecolor": (colours[name], 0.25)},
            medianprops={"color": "black", "linewidth": 1.5},
        )
        axes.plot(values, row + jitter, ".", color=colours[name], markersize=5)
    axes.set_yticks(range(errors.shape[1]), errors.columns)
    axes.set(xlabel=f"Test {loss}", xscale="log", ylim=(errors.shape[1] - 0.4, -0.6))
    tidy(axes)
    return figure


def predictions(pairs: Mapping[str, Floats], titles: tuple[str, str], colours: Mapping[str, str]) -> Figure:
    """Predicted against actual, one panel for each method, all on the same scales.

    A point far from the rest is drawn as a triangle at the edge.
    """
    n_rows = -(-len(pairs) // 4)
    figure = Figure((WIDTH, 0.4 + 1.85 * n_rows), layout="constrained")
    limits = usual_range(*np.concatenate(list(pairs.values())).T)
    margins = limits + np.ptp(limits) * np.array([-0.04, 0.04])
    for index, (name, pair) in enumerate(pairs.items()):
        axes = figure.add_subplot(n_rows, 4, index + 1, xlim=margins, ylim=margins, aspect="equal")
        axes.axline((limits[0], limits[0]), slope=1, color="#777777", linewidth=0.8)
        far = (pair != pair.clip(*limits)).any(axis=1)
        axes.plot(*pair[~far].T, ".", color=colours[name], markersize=4, alpha=0.6, markeredgewidth=0)
        axes.plot(*pair[far].clip(*limits).T, "^", color=colours[name], markersize=4, fillstyle="none")
        axes.set_title(name, fontsize=9)
        axes.tick_params(labelsize=7)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(3))
        tidy(axes)
    figure.supxlabel(titles[0], fontsize=10)
    figure.supylabel(titles[1], fontsize=10)
    return figure


def usual_range(actual: Floats, predicted: Floats) -> Floats:
    """Give the range of all values, cut off well beyond the middle 90% of the actual ones."""
    distinct = np.unique(actual)  # every method has the same actual values
    low, high = np.quantile(distinct, 0.05, method="higher"), np.quantile(distinct, 0.95, method="lower")
    values, reach = np.concatenate([actual, predicted]), (high - low) if high > low else np.inf
    near = values[(low - reach <= values) & (values <= high + reach)]
    return np.array([near.min(), near.max()])
