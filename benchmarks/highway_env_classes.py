"""PolyLane, PartitionedRoadNetwork and lane lidar beside highway-env's own, on the same corridors."""

import copy
import sys
from itertools import cycle
from types import SimpleNamespace

import numpy as np
from highway_env.envs.common.observation import LaneLidarObservation as StockLidar
from highway_env.road.lane import LineType
from highway_env.road.lane import PolyLane as StockLane
from highway_env.road.partitioned_road import PartitionedRoadNetwork as StockNetwork
from highway_env.road.road import Road
from highway_env.vehicle.kinematics import Vehicle

from highway_nav import LaneLidarObservation, PartitionedRoadNetwork, PolyLane
from highway_nav.cli.timing import report, seconds_per_call
from highway_nav.generation import generate_random_lanes


def build(corridors, lane_class, network_class):
    network = network_class(partition_gridsize=30)
    for corridor in corridors:
        sides = corridor.left_points, corridor.right_points
        lane = lane_class(corridor.points, *sides, line_types=(LineType.CONTINUOUS, LineType.CONTINUOUS))
        network.add_lane_bidirectional(corridor.start, corridor.end, lane)
    # Our indexes are built on first use, which belongs to the cost of building.
    network.get_closest_lane_index(np.array(corridors[0].points[1]), 0.0)
    getattr(network, "walls", None)
    return network


def timings(corridors, poses, lane_class, network_class, lidar_class):
    network = build(corridors, lane_class, network_class)
    road = Road(network)
    env = SimpleNamespace(road=road, vehicle=None)
    lidar, cars = lidar_class(env), cycle([Vehicle(road, *pose, speed=10) for pose in poses])
    queries = cycle(poses)

    def scan():
        env.vehicle = next(cars)
        lidar.observe()

    return {
        "building the network": seconds_per_call(lambda: build(corridors, lane_class, network_class), 0.2),
        "get_closest_lane_index": seconds_per_call(lambda: network.get_closest_lane_index(*next(queries))),
        "a lane lidar scan": seconds_per_call(scan, 2.0),
        "a deep copy of the network": seconds_per_call(lambda: copy.deepcopy(network), 0.05),
    }


def main(*sizes):
    rng = np.random.default_rng(11)
    for endpoints in map(int, sizes or (30, 300)):
        corridors = generate_random_lanes(rng, {"target_num_endpoints": endpoints, "disable_prints": True})
        points = np.concatenate([corridor.points for corridor in corridors])
        poses = [(point + rng.uniform(-2, 2, 2), rng.uniform(-3, 3)) for point in rng.choice(points, 200)]
        ours = timings(corridors, poses, PolyLane, PartitionedRoadNetwork, LaneLidarObservation)
        stock = timings(corridors, poses, StockLane, StockNetwork, StockLidar)
        for what, seconds in ours.items():
            label = f"{what}, {endpoints} endpoints: {seconds * 1e6:,.1f} us against {stock[what] * 1e6:,.0f}"
            report(label, f"{stock[what] / seconds:,.0f}x", "" if "copy" in what else "50x")


if __name__ == "__main__":
    main(*sys.argv[1:])
