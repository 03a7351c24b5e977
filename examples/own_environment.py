"""A highway-env environment of your own, on generated roads, with lane lidar.

python examples/own_environment.py [picture.png]
"""

import sys

import imageio.v3 as imageio
import numpy as np
from highway_env.envs.common.abstract import AbstractEnv
from highway_env.road.road import LineType, Road

from highway_nav import LaneLidarObservation, PartitionedRoadNetwork, PolyLane
from highway_nav.generation import default_params, generate_random_lanes


class CorridorEnv(AbstractEnv):
    """Drive as far as you can without touching a wall."""

    @classmethod
    def default_config(cls):
        return super().default_config() | {
            "action": {"type": "ContinuousAction"},
            "simulation_frequency": 10,
            "policy_frequency": 10,
            "duration": 20,
            "screen_height": 600,
            "centering_position": [0.5, 0.5],
            "scaling": 2.5,
        }

    def define_spaces(self):
        super().define_spaces()
        self.observation_type = LaneLidarObservation(self, cells=16, maximum_range=40, normalize=False)
        self.observation_space = self.observation_type.space()

    def _reset(self):
        self._make_road()
        lane = max(self.road.network.lanes_list(), key=lambda lane: lane.length)
        start = lane.length / 4
        self.vehicle = self.action_type.vehicle_class(
            self.road, lane.position(start, 0), lane.heading_at(start), 5
        )
        self.road.vehicles.append(self.vehicle)

    def _make_road(self):
        lanes = generate_random_lanes(rng=self.np_random, provided_params=default_params())
        net = PartitionedRoadNetwork(partition_gridsize=30)
        for lane in lanes:
            real_lane = PolyLane(
                lane_points=lane.points,
                left_boundary_points=lane.left_points,
                right_boundary_points=lane.right_points,
                line_types=(LineType.CONTINUOUS, LineType.CONTINUOUS),
            )
            net.add_lane_bidirectional(lane.start, lane.end, real_lane)
        self.road = Road(net, np_random=self.np_random)

    def _reward(self, action):
        return self.vehicle.speed / self.config["policy_frequency"]

    def _is_terminated(self):
        return bool(self.observation_type.observe()[:, 0].min() < self.vehicle.WIDTH / 2)

    def _is_truncated(self):
        return self.time >= self.config["duration"]


def towards_open_space(scan):
    right, left = scan[1:4, 0].sum(), scan[-3:, 0].sum()
    return np.array([0.0, (right - left) / (right + left)])


def main(picture=None):
    env = CorridorEnv(render_mode="rgb_array")
    scan, _ = env.reset(seed=0)
    metres, done = 0.0, False
    while not done:
        scan, reward, terminated, truncated, _ = env.step(towards_open_space(scan))
        metres, done = metres + reward, terminated or truncated
    print(f"Drove {metres:.0f} m, and {'touched a wall' if terminated else 'ran out of time'}.")
    if picture:
        imageio.imwrite(picture, env.render())
    return metres


if __name__ == "__main__":
    main(*sys.argv[1:])
