import io

import numpy as np
import pytest

from highway_nav.render.route_plots import plot_cost, plot_feasibility, plot_lateral_links, plot_reachability
from tests.navigation.maps import navigator_of


def plotted(ax):
    ax.figure.savefig(io.BytesIO(), dpi=20)
    return [layer for layer in ax.collections if layer.get_zorder() == 2]


def test_each_plot_shows_its_table():
    navigator = navigator_of("exit")
    routes = [navigator.route_to(goal) for goal in [(590, 27), (700, 0)]]
    reaching = [np.isfinite(route.cost) for route in routes]
    markers = plotted(plot_reachability(navigator, routes))
    assert [len(layer.get_offsets()) for layer in markers] == [each.sum() for each in reaching]
    links = plotted(plot_lateral_links(navigator))
    assert sum(len(layer.get_segments()) for layer in links) == len(navigator.graph.lateral)
    (costs,) = plotted(plot_cost(navigator, routes[0]))
    assert sorted(costs.get_array()) == sorted(routes[0].cost[reaching[0]])
    (times,) = plotted(plot_feasibility(navigator, routes[0]))
    assert sorted(times.get_array()) == sorted(routes[0].feasibility[:, 1])


def test_a_route_of_another_map_is_refused():
    with pytest.raises(ValueError, match="another map"):
        plot_cost(navigator_of("exit"), navigator_of("ring").route_to_segment(0))
    with pytest.raises(ValueError, match="1 to 6 routes"):
        plot_reachability(navigator_of("exit"), [])
