"""What each phase of the generator made, drawn with matplotlib."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from highway_nav.generation.boundaries import Borders
from highway_nav.generation.corridors import Corridors
from highway_nav.generation.generator import Phases
from highway_nav.geometry.curves import Curves, as_xy
from highway_nav.maps.road_map import RoadMap
from highway_nav.render.plots import ASPHALT, CURB, DPI, SIGNAL, frame, plot_map

PANEL_INCHES = 6.0


def phases_figure(phases: Phases, town: RoadMap | None = None) -> Figure:
    """The five phases and the town's layout, in two rows and at one scale."""
    extent = as_xy(np.concatenate([phases.swarm.centres.points, phases.borders.left.points]))
    width, height = np.ptp(extent, axis=0) + 30
    size = 3 * PANEL_INCHES, 2 * PANEL_INCHES * np.clip(height / width, 0.4, 1.3) + 0.5
    figure = Figure(figsize=size, dpi=DPI, layout="constrained")
    swarm, rectified, twisted, bordered, valid = panels = [figure.add_subplot(2, 3, n) for n in range(1, 6)]
    swarm.plot(*as_xy(phases.swarm.centres.points).T, ".", color=ASPHALT, markersize=_pen(phases.twisted) * 2)
    swarm.set_title(f"1. Swarm: {len(phases.swarm):,} steps")
    _draw_graph(rectified, phases.rectified)
    rectified.set_title(f"2. Rectification: {len(phases.rectified):,} roads")
    _draw_graph(twisted, phases.twisted)
    twisted.set_title("3. Twist optimisation")
    _draw_corridors(phases.twisted, phases.borders, bordered)
    bordered.set_title("4. Boundaries")
    centres = phases.twisted.centres
    removed = ~np.isin(centres.points[centres.starts[:-1] + 1], phases.valid.centres.points)
    _draw(valid, phases.twisted.only(removed).centres, SIGNAL, 2.0)
    _draw_corridors(phases.valid, phases.valid_borders, valid)
    valid.set_title(f"5. Validation: {removed.sum():,} removed")
    if town is not None:
        panels.append(plot_map(town, figure.add_subplot(2, 3, 6)))
        panels[-1].set_title(f"Layout: {len(town.junctions):,} junctions")
    for panel in panels:
        frame(panel, extent)
    return figure


def result_figure(phases: Phases, town: RoadMap | None = None) -> Figure:
    """The last panel of `phases_figure`, large."""
    figure = Figure(figsize=(10, 10), dpi=DPI, layout="constrained")
    if town is None:
        _draw_corridors(phases.valid, phases.valid_borders, figure.add_subplot())
    else:
        plot_map(town, figure.add_subplot())
    return figure


def _draw_corridors(roads: Corridors, borders: Borders, ax: Axes) -> None:
    _draw(ax, roads.centres, "#a4aab2", 0.5 * _pen(roads))
    _draw(ax, Curves.joined(*borders), CURB, _pen(roads))
    frame(ax, as_xy(Curves.joined(*borders).points))


def _pen(roads: Corridors) -> float:
    """[points] Thinner for larger networks."""
    return min(1.2, 10 / len(roads) ** 0.5)


def _draw(ax: Axes, curves: Curves, colour: str | list[str], width: float) -> None:
    ax.add_collection(LineCollection(curves.to_list(), colors=colour, linewidths=width), autolim=False)


def _draw_graph(ax: Axes, roads: Corridors) -> None:
    _draw(ax, roads.centres, [f"C{index}" for index in range(10)], 1.3 * _pen(roads))
    ax.plot(*as_xy(roads.arm_points).T, "o", color=CURB, markersize=3 * _pen(roads), markeredgewidth=0)
