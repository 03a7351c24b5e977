"""The plots of docs/navigation.md."""

from pathlib import Path

import gymnasium as gym
from PIL import Image

from highway_nav import Navigator, RoadMap, generate_map
from highway_nav.render.plots import new_axes
from highway_nav.render.route_plots import plot_cost, plot_feasibility, plot_lateral_links, plot_reachability

HERE = Path(__file__).parent


def save(name, ax, centre=None, metres_across=None):
    if centre is not None:
        (x, y), half = centre, metres_across / 2
        ax.set(xlim=(x - half, x + half), ylim=(y + 0.75 * half, y - 0.75 * half))
    path = HERE / f"navigation-{name}.png"
    ax.figure.savefig(path, dpi=120, bbox_inches="tight")
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def main():
    crossing = Navigator(RoadMap.from_network(gym.make("highway_env:intersection-v2").unwrapped.road.network))
    routes = [crossing.route_to(goal) for goal in [(-45, -2), (2, -33), (45, 2)]]
    save("reachability", plot_reachability(crossing, routes, new_axes(5)), (0, 0), 104)

    town = Navigator(generate_map(5, target_num_endpoints=20))
    route = town.route_to(town.road_map.lanes[0].points[-1])
    save("cost", plot_cost(town, route, new_axes(5)))
    segments = town.graph.segments
    middle_lanes = town.graph.starts[(segments["left"] >= 0) & (segments["right"] >= 0)]
    centre = min(middle_lanes, key=lambda point: abs(point - route.goal_position).sum())
    save("lateral", plot_lateral_links(town, new_axes(5), every=8), centre, 130)
    save("feasibility", plot_feasibility(town, route, new_axes(5)), (centre + route.goal_position) / 2, 240)


if __name__ == "__main__":
    main()
