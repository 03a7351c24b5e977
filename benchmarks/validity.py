"""Sweep the generator's parameters, and judge every result with shapely and SciPy alone.

python benchmarks/validity.py [first seed] [last seed + 1]
"""

import sys
from collections import Counter

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from highway_nav import generate_map
from highway_nav.generation import generate_random_lanes
from highway_nav.maps.road_map import Line

CAR_LENGTH, CAR_WIDTH = 5.0, 2.0
STYLES = {
    "plain": {},
    "jittery": {"jitteriness": (0.2, 0.6), "max_turn_speed": (1.0, 4.0)},
    "twisty": {"jitteriness": (0.05, 0.2), "max_turn_speed": (4.0, 10.0)},
    "dense": {"replication_chance": (0.9, 1.0)},
    "sparse": {"replication_chance": (0.0, 0.05)},
    "mortal": {"spontaneous_death_chance": (0.1, 0.6)},
}


def swept_params(seed, most_endpoints=1000):
    rng = np.random.default_rng([seed, 1])
    style = list(STYLES.values())[seed % len(STYLES)]
    params = {
        "target_num_endpoints": round(2 * (most_endpoints / 2) ** rng.random()),
        "forward_speed": rng.uniform(5, 20),
        "lane_width": rng.uniform(5, 20),
        "perlin_variation_params": {
            name: {"lower": low, "upper": high} for name, (low, high) in style.items()
        },
    }
    return params | ({"age_of_maturity": int(rng.integers(1, 13))} if rng.random() < 0.5 else {})


def pieces(curves):
    return np.concatenate([np.stack([curve[:-1], curve[1:]], axis=1) for curve in map(np.asarray, curves)])


def near_pairs(shapes, others, distance):
    return shapely.STRtree(others).query(shapes, "dwithin", distance)


def cluster_count(pairs, size, connection):
    graph = coo_array((np.ones(len(pairs)), np.transpose(pairs)), (size, size))
    return connected_components(graph, connection=connection)[0]


def surface_rules(curbs, centres, clearance):
    """Curbs enclose one surface, and every centreline lies on it with room to spare."""
    walls = shapely.linestrings(curbs)
    loops = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(walls)))
    surface = shapely.build_area(shapely.multilinestrings(loops))
    shapely.prepare(surface)
    return {
        "curbs form closed loops": shapely.is_closed(loops).all(),
        "no curb crosses another": shapely.is_simple(shapely.multilinestrings(loops)),
        "the surface is one piece": surface.geom_type == "Polygon",
        "lanes lie on the surface": shapely.contains(surface, centres).all(),
        "a car fits along every lane": near_pairs(centres, walls, clearance).size == 0,
    }


def corridor_faults(lanes):
    centres = [shapely.LineString(lane.points) for lane in lanes]
    curbs = pieces([border for lane in lanes for border in (lane.left_points, lane.right_points)])
    names, nodes = np.unique([(lane.start, lane.end) for lane in lanes], return_inverse=True)
    rules = surface_rules(curbs, centres, CAR_WIDTH / 2) | {
        "one connected network": cluster_count(nodes.reshape(-1, 2), len(names), "weak") == 1,
        "no lane loops": all(lane.start != lane.end for lane in lanes),
    }
    return [rule for rule, holds in rules.items() if not holds]


def bends(town):
    """Each lane's first and last heading, and its tightest radius."""
    steps = np.diff(town.points[:, 0] + 1j * town.points[:, 1], append=0)
    first, last = town.lane_starts[:-1], town.lane_starts[1:] - 2
    curvatures = np.zeros(len(steps))
    curvatures[1:] = 2 * np.abs(np.angle(steps[1:] * steps[:-1].conj())) / (abs(steps[1:]) + abs(steps[:-1]))
    curvatures[first] = curvatures[last + 1] = 1e-9
    return steps[first], steps[last], 1 / np.maximum.reduceat(curvatures, first)


def lane_changes(town, centres):
    """Pairs of neighbours on a road, both ways, with enough broken line between them to cross the road."""
    table = town.lane_table
    lefts = np.flatnonzero((table["road"][:-1] == table["road"][1:]) & (table["road"][1:] >= 0))
    broken = shapely.linestrings(town.lines[town.line_kinds == Line.BROKEN])
    pair, piece = near_pairs(centres[lefts], broken, 2.0)
    between = shapely.dwithin(broken[piece], centres[lefts + 1][pair], 2.0)
    metres = np.bincount(pair[between], shapely.length(broken[piece[between]]), len(lefts))
    crossings = np.bincount(table["road"][lefts])[table["road"][lefts]]
    lefts = lefts[metres >= 2 * table["speed_limit"][lefts] * crossings]
    return np.concatenate([np.column_stack([lefts, lefts + 1]), np.column_stack([lefts + 1, lefts])])


def town_faults(town):
    table, (sources, targets) = town.lane_table, town.links.T
    count, connector = len(table), table["connector"]
    centres = shapely.linestrings(town.points[:, :2], indices=np.arange(count).repeat(table["point_count"]))
    firsts, lasts = town.points[town.lane_starts[:-1]], town.points[town.lane_starts[1:] - 1]
    leave, arrive, radii = bends(town)
    ways_out, ways_in = np.bincount(sources, minlength=count), np.bincount(targets, minlength=count)
    plain, linking = np.flatnonzero(~connector), np.flatnonzero(connector)
    a, b = near_pairs(centres[plain], centres[plain], 3.3)
    waiting = shapely.line_interpolate_point(centres[plain], -CAR_LENGTH / 2)
    lane, passer = near_pairs(waiting, centres[linking], 3.4)
    brushed = set(zip(plain[lane].tolist(), linking[passer].tolist(), strict=True))
    turns = np.angle(arrive * leave.conj())
    moves = np.concatenate([town.links, lane_changes(town, centres)])
    rules = surface_rules(town.curbs, centres, 2.25) | {
        "links meet exactly": (lasts[sources] == firsts[targets]).all(),
        "links have no kink": (np.abs(np.angle(leave[targets] * arrive[sources].conj())) < 0.25).all(),
        "a car can steer along connectors": (radii[connector] >= 7).all(),
        "lanes bend gently": (radii[plain] >= 15).all(),
        "lanes are long enough": (town.lane_lengths[plain] >= 14).all(),
        "lanes never overlap": (a == b).all(),
        "connectors clear waiting cars": brushed <= set(map(tuple, town.links.tolist())),
        "connectors have one way in and out": (ways_in[connector] == 1).all()
        and (ways_out[connector] == 1).all(),
        "lanes have a way in and out": ways_in.all() and ways_out.all(),
        "no U-turns in junctions": (np.abs(turns[table["junction"] >= 0]) < np.radians(150)).all(),
        "every lane reaches every other": cluster_count(moves, count, "strong") == 1,
    }
    return [rule for rule, holds in rules.items() if not holds]


def faults_of_seed(seed, most_endpoints=1000):
    params = swept_params(seed, most_endpoints)
    lanes = generate_random_lanes(np.random.default_rng(seed), params)
    # Wider corridors give towns their multi-lane roads: every other town keeps the default width.
    town_params = {key: value for key, value in params.items() if key != "lane_width" or seed // 6 % 2}
    town = generate_map(seed, left_hand=seed % 5 == 0, **town_params)
    return [f"corridors: {rule}" for rule in corridor_faults(lanes)] + [
        f"town: {rule}" for rule in town_faults(town)
    ]


def main(first=0, stop=2000):
    broken = Counter()
    for seed in range(first, stop):
        if faults := faults_of_seed(seed):
            print(f"seed {seed} breaks: {'; '.join(faults)}", flush=True)
            broken.update(faults)
    print(f"{stop - first} seeds, each as corridors and as a town: {dict(broken) or 'all valid'}")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
